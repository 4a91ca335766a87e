"""usage: pairzoo rank RUN --queries FILE --candidates FILE [OPTION]...

Print the best candidates for each query as a line of JSON: {"query", "results": [{"index", "text", "score"}]}.
A FILE has one text a line, or is a table with a header. One of them may be - for standard input. Indices count from 0.

  --top_k K         the number of results for each query (default: 10)
  --label L         the label by whose probability a classifier ranks (default: the positive one, or entailment)
  --shortlist N     score only the N candidates whose embeddings are nearest to a query
                    (default: all if there are at most 5,000 pairs, and otherwise 50, or K if that is more)
  --embedder RUN    the bi-encoder or hf:NAME that makes the shortlist (default: RUN if it is one, or else MiniLM)
  --query_column C, --candidate_column C
                    the name of the column that holds the texts, if FILE is a table
  --data.sheet S, --data.encoding E
                    how to read the files, as in training
  --batch_size N    the number of pairs in a batch (default: chosen from the texts' lengths)
  --symmetric       average over both orders of the two texts
"""

import json

from ..errors import require
from . import loading
from .arguments import split_arguments
from .list_options import list_options


def main(words: list[str]) -> None:
    arguments = split_arguments(words, loading.SWITCHES, positional=1)
    if "help" in arguments.switches:
        print(f"{__doc__}{loading.HELP}")
        return
    options = list_options(arguments, ["queries", "candidates", "query_column", "candidate_column"], top_k=int)
    require({"queries", "candidates"} <= options.keys(), "Name the texts with --queries FILE --candidates FILE.")
    require({options["queries"], options["candidates"]} != {"-"}, "Only one of the lists can be standard input.")
    predictor = loading.loaded(arguments)

    from ..inference.lists import rank

    for row in rank(predictor, **options):
        print(json.dumps(row))
