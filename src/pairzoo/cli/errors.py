"""usage: pairzoo errors RUN [--against RUN2] [--by COLUMN] [--out FILE] [--split S] [--data D]

Show what a run got wrong: the confusion matrix, precision and recall for each class, the scores by length and by word
overlap, and every wrong pair. It reads the run's stored predictions and its data, and loads no model.

  --against RUN2   also show what one run gets right and the other wrong. Both must have the same pairs in the split
  --by COLUMN      also score the pairs by a column of your own file
  --out FILE       write everything to a .html or .md file, or the wrong pairs to a .csv or .jsonl file.
                   stdout then shows only the scores
  --split S        the split to study (default: test). Use dev while you are still changing the matcher
  --data D         where the run's file or folder is now, if it has moved
"""

from ..errors import require
from ..output.console import note
from .arguments import split_arguments


def main(words: list[str]) -> None:
    arguments = split_arguments(words, positional=1)
    if "help" in arguments.switches:
        print(__doc__)
        return
    arguments.allow(["against", "by", "data", "out", "split"])
    require(len(arguments.positional) == 1, "Name a run's folder, such as lightning_logs/isg-sick/version_0.")

    from ..comparing.mistakes import study_errors
    from ..comparing.study import format_of

    if (out := arguments.options.pop("out", None)) is not None:
        format_of(out)  # before the data is read
    study = study_errors(arguments.positional[0], **arguments.options)
    if out:
        study.save(out)
        note(f"Wrote {out}")
    print(study.text(with_pairs=not out))
