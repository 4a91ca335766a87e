"""A PyTorch Lightning model zoo for sentence-pair matching."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .system.read_only import allow_imports

__version__ = "0.1.0"

allow_imports()

if TYPE_CHECKING:
    from .comparing.mistakes import study_errors as study_errors
    from .comparing.report import compare as compare
    from .data.batch import PairBatch as PairBatch
    from .data.benchmark import Benchmark as Benchmark
    from .data.module import PairDataModule as PairDataModule
    from .errors import UserError as UserError
    from .exporting.api import export as export
    from .fetching import Download as Download
    from .inference.api import evaluate as evaluate
    from .inference.lists import dedupe as dedupe
    from .inference.lists import rank as rank
    from .inference.loading import load as load
    from .inference.predictor import Predictor as Predictor
    from .matcher import Matcher as Matcher
    from .matcher import MatcherOutput as MatcherOutput
    from .records import Pair as Pair
    from .records import Row as Row
    from .runs import Run as Run
    from .schema import Schema as Schema
    from .training.api import train as train
    from .training.doctor import doctor as doctor

# Imported on first use, so that `pairzoo --help` does not wait for torch.
_HOMES = {
    "Benchmark": "data.benchmark",
    "Download": "fetching",
    "Matcher": "matcher",
    "MatcherOutput": "matcher",
    "Pair": "records",
    "PairBatch": "data.batch",
    "PairDataModule": "data.module",
    "Predictor": "inference.predictor",
    "Row": "records",
    "Run": "runs",
    "Schema": "schema",
    "UserError": "errors",
    "compare": "comparing.report",
    "dedupe": "inference.lists",
    "doctor": "training.doctor",
    "evaluate": "inference.api",
    "export": "exporting.api",
    "load": "inference.loading",
    "rank": "inference.lists",
    "study_errors": "comparing.mistakes",
    "train": "training.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pairzoo' has no attribute {name!r}")
    return getattr(import_module(f"pairzoo.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
