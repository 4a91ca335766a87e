"""STS-2014 (Agirre et al., 2014): rate similarity from 0 to 5 in six domains, training on the 2012 and 2013 sets."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pairzoo import Benchmark, Download, Row, UserError
from pairzoo.io.rows import tab_separated
from pairzoo.io.text_file import TextFile
from pairzoo.tasks import Similarity

# For each of our folders: a pattern that matches its name or the publisher's folder or archive, and its domains.
# Domain names repeat across years, so a file's own name does not identify it.
_SETS = {
    "STS2012-train": (r"2012.*train|^train$", "MSRpar MSRvid SMTeuroparl"),
    "STS2012-test": (r"2012|^test-gold$", "MSRpar MSRvid SMTeuroparl surprise.OnWN surprise.SMTnews"),
    "STS2013-test": (r"2013|^test-gs$", "FNWN headlines OnWN"),  # SMT is available only from the LDC
    "STS2014-test": (r"2014", "deft-forum deft-news headlines images OnWN tweet-news"),
}
_INPUTS = [f"{name}/STS.input.{domain}.txt" for name, (_, domains) in _SETS.items() for domain in domains.split()]


class Sts2014(Benchmark):
    """This benchmark is scored by the mean correlation over its six test domains, weighted by their sizes.

    It has no validation split, so one is held out of the training pairs.
    """

    name = "sts2014"
    terms = "Terms differ by domain: see the publisher's 00-readme.txt. Cite Agirre et al. (2014)."
    task = Similarity(0, 5, 6, per_group=True)
    group_name = "domain"
    files = {
        "train": [file for file in _INPUTS if "2014" not in file],
        "test": [file for file in _INPUTS if "2014" in file],
    }
    sizes = {"train": [6842], "test": [3750]}  # all the public pairs; the papers had 7,592 training pairs
    downloads = [Download("http://alt.qcri.org/semeval2014/task10/data/uploads/sts-en-gs-2014.zip")]
    mirrors_first = True

    def identify(self, path: PurePosixPath) -> str | None:
        """Return the input or gold file that a path corresponds to, or None.

        The nearest enclosing folder or archive with a known name decides the year. A file that lies directly in the
        benchmark's folder is taken to be from 2014.
        """
        folders = [part.lower() for part in reversed(path.parent.parts)] or ["2014"]
        names = (name for part in folders for name, (pattern, _) in _SETS.items() if re.search(pattern, part))
        file = f"{next(names, None)}/{path.name}"
        return file if file.replace(".gs.", ".input.") in _INPUTS else None

    def read_rows(self, file: str) -> Iterator[Row]:
        """Yield the pairs of one input file, with the scores from the same lines of its gold (`.gs.`) file."""
        inputs, gold = self.store.file(file), self.store.file(file.replace(".input.", ".gs."))
        domain = inputs.stem.removeprefix("STS.input.")
        scores = dict(TextFile(gold).lines())
        for source, line, (a, b) in tab_separated(inputs, 2, ignore_rest=True):
            if line not in scores:
                raise UserError(f"{gold} has no line {line}, but {inputs} does. Fetch both again.")
            yield Row(source, line, a, b, scores.pop(line), f"{Path(file).parent}/{domain}/{line}", domain)
        if extra := [line for line, score in scores.items() if score.strip()]:
            raise UserError(f"{inputs} has no line {extra[0]}, but {gold} does. Fetch both again.")
