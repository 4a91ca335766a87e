"""usage: pairzoo compare [RUN_OR_FOLDER]... [--baseline M] [--challenges] [--out FILE] [--per_run]

Compare the finished runs in these folders (default: lightning_logs). Runs are averaged only if they differ
in nothing but their seed.

  --baseline M   test every matcher against M for significance, and mark the results in the table.
                 Without it, every pair of matchers is tested
  --challenges   first score each entailment run on the challenge sets, such as hans, that it has no result for.
                 Results that `pairzoo evaluate` has kept are always shown
  --out FILE     write a .md, .csv, .tex or .html file (default: Markdown on stdout)
  --per_run      write one CSV row for each run and test metric instead, and merge them with the rows in FILE
"""

import sys
from pathlib import Path

from ..errors import require
from ..output.console import note
from ..system.folders import write_text
from .arguments import split_arguments

_SUFFIXES = (".md", ".csv", ".tex", ".html")


def main(words: list[str]) -> None:
    arguments = split_arguments(words, {"challenges", "per_run"}, positional=len(words))
    if "help" in arguments.switches:
        print(__doc__)
        return
    arguments.allow(["baseline", "out"])
    out = Path(arguments.options["out"]).expanduser() if "out" in arguments.options else None
    suffix = out.suffix.lower() if out else ".md"
    require(suffix in _SUFFIXES, f"Cannot tell the format of {out}. End its name with {', '.join(_SUFFIXES)}.")

    from ..comparing import challenges, ledger, page, tables
    from ..comparing.comparison import Comparison
    from ..comparing.groups import find_runs, groups_of

    runs = find_runs(arguments.positional or ["lightning_logs"])
    if "challenges" in arguments.switches:
        challenges.score_on_challenge_sets(runs)
    if "per_run" in arguments.switches:
        require(out is None or suffix == ".csv", "--per_run writes CSV. End the name of --out with .csv.")
        text = ledger.as_ledger(map(challenges.with_challenges, runs), out)
    else:
        formats = {".md": tables.as_markdown, ".csv": tables.as_csv, ".tex": tables.as_latex, ".html": page.as_html}
        text = formats[suffix](Comparison(groups_of(runs), arguments.options.get("baseline")))
    if out:
        write_text(out, text)
        note(f"Wrote {out}")
    else:
        sys.stdout.write(text)
