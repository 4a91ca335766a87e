"""usage: make bench [ARGS="NAME..."], or make bench ARGS="dedupe [RUN [PAIRS]]"

Run the named benchmarks, each in its own process. Without names, run all but the slow service-memory, stream,
dedupe and zoo. Those on real pairs read their data from PAIRZOO_DATA. Keep the machine otherwise idle.

export and zoo rewrite their files of speeds in experiments/. Run `make results` afterwards, to update the tables.

dedupe takes a run's folder or hf:NAME (default: MiniLM) and, for a quick trial, a number of Quora's test pairs.
"""

import os
import subprocess
import sys
from typing import Any

from pairzoo.errors import UserError
from pairzoo.output.console import table

from . import exports, graph, limits, lists, matchers, pipeline, service, zoo
from .measuring import matrix_limit, matrix_rate

BENCHMARKS = {
    "mpwim": matchers.mpwim,
    "mpwim-ranking": service.mpwim_ranking,
    "isg": matchers.isg_over_its_encoder,
    "cross-encoder": matchers.cross_encoder_against_sentence_transformers,
    "export": exports.against_peers,
    "export-isg": exports.isg_over_its_encoder,
    "ngm": graph.against_dense_ngm,
    "graph-memory": graph.memory,
    "density": graph.time_by_density,
    "scaling": graph.scaling,
    "start": pipeline.start,
    "parsing": pipeline.parsing,
    "large-data": pipeline.large_data,
    "latency": service.latency,
    "limits": limits.within_the_limits,
}
ON_REQUEST = {  # minutes each
    "service-memory": service.memory,
    "stream": service.stream,
    "dedupe": lists.dedupe,
    "zoo": zoo.every_matcher,
}


def main(names: list[str]) -> int:
    known: dict[str, Any] = BENCHMARKS | ON_REQUEST
    arguments = []
    if names[:1] == ["dedupe"] and len(names) <= 3 and not set(names[1:]) & set(known):
        names, arguments = names[:1], names[1:]
    if not set(names) <= set(known):
        print(f"{__doc__}\nNames: {', '.join(known)}", file=sys.stderr)
        return 2
    if len(names) != 1:
        return max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in names or BENCHMARKS)
    os.environ["WANDB_MODE"] = "disabled"
    try:
        rows = list(known[names[0]](*arguments))
    except UserError as error:
        print(f"{names[0]}: {error}", file=sys.stderr)
        return 2
    print(f"{table([names[0], f'at {matrix_rate():.0f} GFLOP/s, limit {matrix_limit():.0f}'], rows)}\n", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
