"""The public names. `__init__.py` imports each on first use, so that `pairzoo --help` does not wait for torch."""

from .analysis.mistakes import study_errors as study_errors
from .analysis.report import compare as compare
from .data.batch import PairBatch as PairBatch
from .data.benchmark import Benchmark as Benchmark
from .data.module import PairDataModule as PairDataModule
from .errors import UserError as UserError
from .inference.evaluation import evaluate as evaluate
from .inference.exporting import export as export
from .inference.lists import dedupe as dedupe
from .inference.lists import rank as rank
from .inference.loading import load as load
from .inference.predictor import Predictor as Predictor
from .io.download import Download as Download
from .matcher import Matcher as Matcher
from .matcher import MatcherOutput as MatcherOutput
from .records import Pair as Pair
from .records import Row as Row
from .runs import Run as Run
from .text.schema import Schema as Schema
from .training.api import train as train
from .training.preflight import doctor as doctor
from .training.sweeps import sweep as sweep

__version__: str
