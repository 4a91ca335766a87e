"""STS-2014 (Agirre et al., 2014): similarity from 0 to 5 in six domains, trained on the 2012 and 2013 sets."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pairzoo import Benchmark, Download, Row, UserError
from pairzoo.reading.rows import tab_separated
from pairzoo.reading.text import TextFile
from pairzoo.tasks import Similarity

# Domain names repeat across years, so a file is known by its folder or archive: ours, or the publisher's.
_SETS = {
    "STS2012-train": (r"2012.*train|^train$", "MSRpar MSRvid SMTeuroparl"),
    "STS2012-test": (r"2012|^test-gold$", "MSRpar MSRvid SMTeuroparl surprise.OnWN surprise.SMTnews"),
    "STS2013-test": (r"2013|^test-gs$", "FNWN headlines OnWN"),  # only the LDC gives out SMT
    "STS2014-test": (r"2014", "deft-forum deft-news headlines images OnWN tweet-news"),
}
_INPUTS = [f"{name}/STS.input.{domain}.txt" for name, (_, domains) in _SETS.items() for domain in domains.split()]


class Sts2014(Benchmark):
    name = "sts2014"
    terms = "Terms differ by domain: see the publisher's 00-readme.txt. Cite Agirre et al. (2014)."
    task = Similarity(0, 5, 6, per_group=True)
    group_name = "domain"
    files = {
        "train": [file for file in _INPUTS if "2014" not in file],
        "test": [file for file in _INPUTS if "2014" in file],
    }
    sizes = {"train": [6842], "test": [3750]}  # all that is public; the papers had 7,592 training pairs
    downloads = [Download("http://alt.qcri.org/semeval2014/task10/data/uploads/sts-en-gs-2014.zip")]
    mirrors_first = True

    def identify(self, path: PurePosixPath) -> str | None:
        folders = [part.lower() for part in reversed(path.parent.parts)] or ["2014"]
        names = (name for part in folders for name, (pattern, _) in _SETS.items() if re.search(pattern, part))
        file = f"{next(names, None)}/{path.name}"
        return file if file.replace(".gs.", ".input.") in _INPUTS else None

    def read_rows(self, file: str) -> Iterator[Row]:
        inputs, gold = self.store.file(file), self.store.file(file.replace(".input.", ".gs."))
        domain = inputs.stem.removeprefix("STS.input.")
        scores = dict(TextFile(gold).lines())
        for source, line, (a, b) in tab_separated(inputs, 2, ignore_rest=True):
            if line not in scores:
                raise UserError(f"{gold} has no line {line}, but {inputs} does. Fetch both again.")
            yield Row(source, line, a, b, scores.pop(line), f"{Path(file).parent}/{domain}/{line}", domain)
        if extra := [line for line, score in scores.items() if score.strip()]:
            raise UserError(f"{inputs} has no line {extra[0]}, but {gold} does. Fetch both again.")
