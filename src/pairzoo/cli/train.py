"""usage: pairzoo train --model M --data D [--preset paper|small] [--seed N] [--out DIR] [OPTION VALUE]...

Train a matcher, select its checkpoint on the validation split (dev), and score the test split once.

  --model M        a matcher (see `pairzoo list`), or a .py file that defines one
  --data D         a data set (see `pairzoo list`), your own file or folder, or a .py file that defines one
  --preset P       paper (the default with a CUDA GPU) or small (the default elsewhere)
  --seed N         the seed of the weights, the batch order and dropout (default: 0)
  --seeds 0,1,2    train one run with each seed; --folds K cross-validates. All runs go under one folder
  --init RUN       fine-tune a finished run, or hf:NAME from the Hub. --model is then not needed
  --select_by X    the validation metric that chooses the checkpoint (default: the task's main metric)
  --out DIR        the run's folder (default: lightning_logs/M-D/version_N). Repeating the command
                   resumes an unfinished run there, and skips a finished one
  --resume RUN     continue an interrupted run; no other option is needed
  --wandb false    log nothing to Weights & Biases, not even offline
  --config FILE    read options from YAML, such as a run's config.yaml; the command line overrides them
  --trust_code     let a config or a resumed run import classes other than Lightning's and pairzoo's
  --print_config   print every option's value, and stop
  --model.X V, --data.X V, --optimizer.X V, --trainer.X V, --wandb.X V
                   to list the usual ones, give --help with --model and --data; --help all lists every one
"""

from ..errors import require
from ..options.request import Request
from .arguments import split_arguments
from .process import import_lightning, tune_for_speed


def main(words: list[str]) -> None:
    arguments = split_arguments(words, switches={"print_config", "trust_code"}, positional=int("all" in words))
    wants_help = "help" in arguments.switches
    require(wants_help or not arguments.positional, "Unexpected 'all'. Did you mean --help all?")
    if wants_help:
        print(__doc__)
        if not (arguments.options or arguments.config_files or arguments.positional):
            return
        if not arguments.config_files:
            arguments.options = {"model": "isg", "data": "probe"} | arguments.options
    seeds, folds, trust_code = arguments.seeds(), arguments.number("folds", int), "trust_code" in arguments.switches
    arguments.options.pop("folds", None)
    request = Request.of(arguments.options, arguments.config_files, trust_code)
    import_lightning()

    from ..options.config import resolve
    from ..options.help import option_help
    from ..runs.report import closing_report
    from ..training.experiment import Experiment

    if wants_help:
        print(f"The options of {request.model} on {request.data}, with their defaults:")
        print(option_help(request, everything=bool(arguments.positional)))
    elif "print_config" in arguments.switches:
        print(resolve(request).yaml, end="")
    elif seeds or folds:
        from ..comparing.report import compare
        from ..training.repeats import train_repeatedly

        tune_for_speed()
        runs = train_repeatedly(arguments.options, arguments.config_files, trust_code, seeds, folds)
        print(f"{compare(runs)}\nSaved {len(runs)} runs in {runs[0].path.parent}")
    else:
        tune_for_speed()
        experiment = Experiment(resolve(request), every_gpu=True)
        run = experiment.run()
        if experiment.is_first_rank:
            print(closing_report(run, experiment.data.pairs("test")))
