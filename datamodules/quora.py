"""Quora (Iyer et al., 2017), in the split of Wang et al. (2017): decide whether two questions are duplicates."""

from collections.abc import Iterator

from pairzoo import Benchmark, Download, Row
from pairzoo.io.rows import tab_separated
from pairzoo.tasks import Classification

_DRIVE_ID = "0B0PlTAo--BnaQWlsZl9FZ3l1c28"


class Quora(Benchmark):
    """This benchmark labels a pair of Quora questions "1" if they are duplicates, and "0" otherwise."""

    name = "quora"
    terms = "Quora's terms of service. Cite Iyer, Dandekar and Csernai (2017) and Wang, Hamza and Florian (2017)."
    task = Classification(("0", "1"), tunes_threshold=False)
    seen_by_encoders = dict.fromkeys(
        ["sentence-transformers/all-", "sentence-transformers/paraphrase-"],
        "was itself trained on pairs from this benchmark",
    )
    files = {split: [f"{split}.tsv"] for split in ("train", "dev", "test")}
    sizes = {"train": [384_348], "dev": [10_000], "test": [10_000]}
    downloads = [Download(f"https://drive.google.com/uc?export=download&id={_DRIVE_ID}")]
    how_to_get = f"Fetch Quora_question_pair_partition from https://drive.google.com/file/d/{_DRIVE_ID}/view"

    def read_rows(self, file: str) -> Iterator[Row]:
        for source, line, (label, a, b, id_) in tab_separated(self.store.file(file), 4):
            # Skip the header that one mirror adds. Each part of its training file may repeat it.
            if label.strip().isdigit() or (line > 1 and label != "is_duplicate"):
                yield Row(source, line, a, b, label, id_.strip())
