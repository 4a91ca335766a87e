"""SciTail (Khot et al., 2018): decide whether a sentence from the web entails the answer to a science question."""

from collections.abc import Iterator

from pairzoo import Benchmark, Download, Row
from pairzoo.io.rows import tab_separated
from pairzoo.tasks import Classification

_CHECKSUM = "sha256:3fccd37350a94ca280b75998568df85fc2fc62843a3198d644fcbf858e6943d5"


class SciTail(Benchmark):
    """This benchmark labels a premise and a hypothesis as `entails` or `neutral`."""

    name = "scitail"
    terms = "Apache 2.0, by third-party account. Cite Khot, Sabharwal and Clark (2018)."
    task = Classification(("neutral", "entails"), tunes_threshold=False)
    files = {split: [f"scitail_1.0_{split}.tsv"] for split in ("train", "dev", "test")}
    sizes = {"train": [23_596], "dev": [1304], "test": [2126]}
    downloads = [
        Download("https://ai2-public-datasets.s3.amazonaws.com/scitail/SciTailV1.1.zip", _CHECKSUM),
        Download("http://data.allenai.org.s3.amazonaws.com/downloads/SciTailV1.1.zip", _CHECKSUM),
    ]

    def read_rows(self, file: str) -> Iterator[Row]:
        for source, line, (premise, hypothesis, label) in tab_separated(self.store.file(file), 3):
            yield Row(source, line, premise, hypothesis, label)
