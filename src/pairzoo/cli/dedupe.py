"""usage: pairzoo dedupe RUN [FILE] [OPTION]...

Print each cluster of two or more duplicates as a line of JSON: {"indices", "texts"}. Indices count from 0.
FILE has one text a line, or is a table with a header. If FILE is omitted or is -, read standard input.

  --threshold T     the lowest score of a duplicate (default: a binary run's own threshold, four fifths of the way up
                    a similarity scale, or a cosine of 0.9). Ranking and entailment models have no default
  --label L         the label whose probability is a classifier's score (default: the positive one, or entailment)
  --shortlist N     score only the pairs whose embeddings are closest, N for each text on average
                    (default: all pairs if there are at most 100 texts, and otherwise 3)
  --embedder RUN    the bi-encoder or hf:NAME that makes the shortlist (default: RUN if it is one, or else MiniLM)
  --column C        the name of the column that holds the texts, if FILE is a table
  --data.sheet S, --data.encoding E
                    how to read FILE, as in training
  --batch_size N    the number of pairs in a batch (default: chosen from the texts' lengths)
  --symmetric       average over both orders of the two texts
"""

import json

from . import loading
from .arguments import split_arguments
from .list_options import list_options


def main(words: list[str]) -> None:
    arguments = split_arguments(words, loading.SWITCHES, positional=2)
    if "help" in arguments.switches:
        print(f"{__doc__}{loading.HELP}")
        return
    options = list_options(arguments, ["column"], threshold=float)
    predictor = loading.loaded(arguments)

    from ..inference.lists import dedupe

    for cluster in dedupe(predictor, [*arguments.positional, "-"][1], **options):
        print(json.dumps(cluster))
