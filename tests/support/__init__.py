"""What several tests share."""

import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAIRZOO = [sys.executable, "-m", "pairzoo"]


class Result(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run_process(*command, code=0, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == code, done.stderr
    return Result(done.stdout, done.stderr)


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def flags(options):
    return [f"--{key}={value}" for key, value in options.items()]


def written(name, content):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def faulty_training(data, *more):
    """The words of a run of 4 epochs, each of 6 steps on the 48 training pairs of a tiny file."""
    matcher = ROOT / "tests/support/faulty_matcher.py"
    options = {"data.batch_size": 8, "trainer.max_epochs": 4, "optimizer.lr": 0.05, "trainer.patience": "null"}
    return ["train", "--model", matcher, "--data", data, *flags(options), *more]


def signal_after(steps):
    """Within the block, this process gets SIGTERM when its optimisers have taken this many steps."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    count = itertools.count(1)

    def after_a_step(*_):
        if next(count) == steps:
            signal.raise_signal(signal.SIGTERM)

    return register_optimizer_step_post_hook(after_a_step)
