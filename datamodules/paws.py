"""PAWS (Zhang et al., 2019): decide whether two sentences with nearly the same words are paraphrases."""

from collections.abc import Iterator

from pairzoo import Benchmark, Download, Row
from pairzoo.io.formats import is_binary
from pairzoo.io.rows import file_rows, tab_separated
from pairzoo.tasks import Classification

_CHECKSUM = "sha256:1aad6cbb8a90b15563a0c154752c2b2c8e3bc5bdaa125172214d598bc76bc9fd"
# The publisher's copy on the Hugging Face Hub, in Parquet.
_HUB = "https://huggingface.co/datasets/google-research-datasets/paws/resolve/161ece9501cf0a11f3e48bd356eaa82de46d6a09"
_HUB_TRAIN_CHECKSUM = "sha256:8dc9ad3e5f30ad9a86b290fe236d528ef23a5751fec9a35d99cbacf68ba277cf"


class Paws(Benchmark):
    """This benchmark is the "labeled final" part of PAWS-Wiki. A pair is labelled "1" if it is a paraphrase.

    Its sentences differ mainly in the order of their words, so word overlap says little about the label.
    """

    name = "paws"
    terms = "Free for any purpose; Google LLC asks to be acknowledged. Cite Zhang, Baldridge and He (2019)."
    task = Classification(("0", "1"))
    files = {split: [f"{split}.tsv"] for split in ("train", "dev", "test")}
    sizes = {"train": [49_401], "dev": [8000], "test": [8000]}
    downloads = [
        Download("https://storage.googleapis.com/paws/english/paws_wiki_labeled_final.tar.gz", _CHECKSUM),
        Download(f"{_HUB}/labeled_final/train-00000-of-00001.parquet", _HUB_TRAIN_CHECKSUM, holds=["train.tsv"]),
    ]

    def read_rows(self, file: str) -> Iterator[Row]:
        path = self.store.file(file)
        if is_binary(path):  # the Hub's file is stored under the name of the one that it replaces
            yield from file_rows(path)
            return
        for source, line, (id_, a, b, label) in tab_separated(path, 4):
            if id_ != "id":
                yield Row(source, line, a, b, label, id_)
