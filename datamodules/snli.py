"""SNLI (Bowman et al., 2015): classify a pair of image captions as entailment, contradiction or neutral."""

from collections.abc import Iterator

from pairzoo import Benchmark, Download, Row, UserError
from pairzoo.io.formats import json_value
from pairzoo.io.text_file import TextFile
from pairzoo.tasks import Classification

_CHECKSUM = "sha256:afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e"


class Snli(Benchmark):
    """This benchmark is SNLI 1.0. Pairs labelled `-`, on which the annotators did not agree, are dropped."""

    name = "snli"
    terms = "CC BY-SA 4.0. Cite Bowman et al. (2015)."
    task = Classification(("contradiction", "entailment", "neutral"))
    seen_by_encoders = dict.fromkeys(
        ["sentence-transformers/all-", "sentence-transformers/paraphrase-", "/nli-"],
        "was itself trained on pairs from this benchmark",
    )
    files = {split: [f"snli_1.0_{split}.jsonl"] for split in ("train", "dev", "test")}
    sizes = {"train": [549_367], "dev": [9842], "test": [9824]}
    downloads = [
        Download("https://nlp.stanford.edu/projects/snli/snli_1.0.zip", _CHECKSUM),
        Download("https://archive.nyu.edu/bitstream/2451/41728/2/snli_1.0.zip", _CHECKSUM),
    ]

    def read_rows(self, file: str) -> Iterator[Row]:
        path = self.store.file(file)
        source = f"{path}, line"
        for number, line in TextFile(path).lines():
            if line.strip():
                row = json_value(line, path, number)
                try:
                    yield Row(
                        source, number, row["sentence1"], row["sentence2"], row["gold_label"], row.get("pairID", "")
                    )
                except (KeyError, TypeError) as error:
                    raise UserError(f"{source} {number}: this is no row of SNLI. Fetch the file again.") from error
