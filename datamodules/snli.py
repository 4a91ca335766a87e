"""SNLI (Bowman et al., 2015): entailment, contradiction or neither, between image captions."""

from collections.abc import Iterator

from pairzoo import Benchmark, Download, Row
from pairzoo.reading.rows import file_rows
from pairzoo.tasks import Classification


class Snli(Benchmark):
    name = "snli"
    terms = "CC BY-SA 4.0. Cite Bowman et al. (2015)."
    task = Classification(("contradiction", "entailment", "neutral"))
    files = {split: [f"snli_1.0_{split}.jsonl"] for split in ("train", "dev", "test")}
    sizes = {"train": [549_367], "dev": [9842], "test": [9824]}
    downloads = [
        Download(
            "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
            "sha256:afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
        )
    ]

    def read_rows(self, file: str) -> Iterator[Row]:
        return file_rows(self.store.file(file))
