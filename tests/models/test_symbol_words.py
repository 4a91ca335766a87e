"""Words that are also spaCy symbols get their vectors, except under weights that were trained without them."""

import pickle
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.strings import hash_string

import pairzoo
from pairzoo.models.decatt import DecAtt
from pairzoo.models.encoders.static import StaticEncoder
from pairzoo.text.vectors import SpacyVectors
from pairzoo.training.checkpoints import BestCheckpoint

from support import tiny

WORDS = ["number", "agent", "root", "mark"]
ROWS = [
    {"a": f"The {a} has a {b}", "b": f"A {b} of {n}", "label": n % 2}
    for n, (a, b) in enumerate((a, b) for a in WORDS for b in WORDS)
]


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    folder, nlp = tmp_path_factory.mktemp("pipeline"), spacy.blank("en")
    for word, vector in zip([*WORDS, "dog"], np.eye(5, dtype=np.float32), strict=True):
        nlp.vocab.set_vector(word, vector)
    nlp.to_disk(folder)
    return str(folder)


@contextmanager
def first_release():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SpacyVectors, "row", lambda self, word: self._rows.get(hash_string(word)))
        for name in ("get_extra_state", "set_extra_state"):
            patch.delattr(StaticEncoder, name)
        patch.setattr("pairzoo.models.encoders.static._with_lookup", lambda *_: None)
        yield


def train(pipeline, out):
    splits = {name: [row | {"b": f"{row['b']} {name}"} for row in ROWS] for name in ("train", "dev")} | {"test": ROWS}
    parses = tiny.conllu(
        Path("parses.conllu"), [row[side] for rows in splits.values() for row in rows for side in "ab"]
    )
    options = {"data.parser": pipeline, "data.parses": parses, "model.hidden": 8, "trainer.max_epochs": 3}
    options |= {"optimizer.lr": 0.05, "trainer.checkpoint_minutes": 0, "data.batch_size": 8}
    return pairzoo.train("decatt", splits, out=out, options=options)


def probabilities(rows):
    return [row["probabilities"]["1"] for row in rows]


def test_symbols_have_their_own_vectors(pipeline):
    vectors = SpacyVectors(pipeline)
    assert [vectors.matrix[vectors.row(word)].tolist() for word in [*WORDS, "dog"]] == np.eye(5).tolist()


def test_a_run_keeps_the_look_up_that_it_began_with(pipeline):
    with first_release():
        old = train(pipeline, "old")
        with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(
                BestCheckpoint, "on_train_epoch_start", lambda _, trainer, __: 1 / (2 - trainer.current_epoch)
            )
            train(pipeline, "resumed")
    resumed, new = train(pipeline, "resumed"), train(pipeline, "new")
    assert resumed.predictions() == old.predictions() != new.predictions()
    for run in (old, resumed, new):
        answers = pairzoo.load(run, parses="parses.conllu").predict(ROWS)
        assert probabilities(answers) == pytest.approx(probabilities(run.predictions()), abs=1e-6)
        in_worker = pickle.loads(pickle.dumps(DecAtt.load_from_checkpoint(run.best_checkpoint).featurizer))
        assert in_worker.coverage(WORDS)["all_words"] == (run is new)
