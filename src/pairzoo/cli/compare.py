"""usage: pairzoo compare [RUN_OR_FOLDER]... [--baseline M] [--metric X] [--out FILE] [OPTION]...

Compare the finished runs in these folders (default: lightning_logs). Runs are averaged only if they differ
in nothing but their seed or their fold.

  --baseline M   test every matcher against M for significance, and mark the results in the table.
                 Without it, every pair of matchers is tested
  --metric X     compare by this metric, such as auc, instead of each task's main one
  --rename A=B   call the row A by the name B. Repeat it for several rows
  --challenges   first score each entailment run on the challenge sets, such as hans, that it has no result for.
                 Results that `pairzoo evaluate` has kept are always shown
  --out FILE     write a .md, .csv, .tex or .html file (default: Markdown on stdout)
  --per_run      write one CSV row for each run and test metric instead, and merge them with the rows in FILE
"""

import sys
from pathlib import Path

from ..errors import checked_suffix, require
from ..output.console import note
from ..system.folders import write_text
from .arguments import split_arguments

_SUFFIXES = (".md", ".csv", ".tex", ".html")


def main(words: list[str]) -> None:
    arguments = split_arguments(words, {"challenges", "per_run"}, positional=len(words))
    if "help" in arguments.switches:
        print(__doc__)
        return
    arguments.allow(["baseline", "metric", "rename", "out"])
    out = Path(arguments.options["out"]).expanduser() if "out" in arguments.options else None
    suffix = checked_suffix(out, _SUFFIXES) if out else ".md"

    names = [text.rpartition("=") for text in arguments.repeated("rename")]
    require(all(old and new for old, _, new in names), "--rename takes a row's name and a new one, as in isg=ISG.")
    paths, challenges = arguments.positional or ["lightning_logs"], "challenges" in arguments.switches

    from ..comparing.challenges import score_on_challenge_sets, with_challenges
    from ..comparing.groups import find_runs
    from ..comparing.ledger import as_ledger
    from ..comparing.report import compare

    if "per_run" in arguments.switches:
        require(not (names or "metric" in arguments.options), "--per_run lists every metric under each run's own name.")
        require(out is None or suffix == ".csv", "--per_run writes CSV. End the name of --out with .csv.")
        runs = find_runs(paths)
        score_on_challenge_sets(runs if challenges else [])
        text = as_ledger(map(with_challenges, runs), out)
        write_text(out, text) if out else sys.stdout.write(text)
    else:
        baseline, metric = arguments.options.get("baseline"), arguments.options.get("metric")
        rename = {old: new for old, _, new in names}
        report = compare(paths, baseline=baseline, metric=metric, rename=rename, challenges=challenges)
        report.save(out) if out else sys.stdout.write(str(report))
    if out:
        note(f"Wrote {out}")
