from collections import Counter

import pytest

import pairzoo
from pairzoo import UserError
from pairzoo.datamodules.own_files import OwnFiles

from support import written

# Each question has two right answers, and shares one with another question.
FAQ = [
    {"question": f"Where is item{n} of kind{n % 2}?", "answer": answer}
    for n in range(80)
    for answer in (f"Find item{n} with kind{n % 2}.", f"Try shelf{n // 2}.")
]
RIGHT = {(row["question"], row["answer"]) for row in FAQ}


@pytest.mark.parametrize("options", [{}, {"negative_sampling": "nearest"}, {"folds": 4, "fold": 1}])
def test_each_split_samples_wrong_answers_from_its_own(options):
    data = OwnFiles(FAQ, sample_negatives=3, **options)
    assert data.task.kind == "ranking"
    for split in [*data.splits().values(), data.unsplit()]:
        wrong = [pair for pair in split.pairs if not pair.label]
        assert all(pair.label == ((pair.a, pair.b) in RIGHT) for pair in split.pairs)
        assert {pair.b for pair in wrong} <= {pair.b for pair in split.pairs if pair.label}
        assert Counter(pair.group for pair in wrong) == {pair.group: 3 for pair in split.pairs}
        assert len({pair.id for pair in split.pairs}) == len({(x.a, x.b) for x in split.pairs}) == len(split.pairs)
    assert data.fingerprint == OwnFiles(FAQ, sample_negatives=3, **options).fingerprint
    assert "up to 3" in data.sampling_caveat


def test_the_nearest_wrong_answers_share_words_with_the_question():
    def shares_kind(sampling):
        pairs = OwnFiles(FAQ, sample_negatives=3, negative_sampling=sampling).pairs("train")
        return {pair.a[-6:-1] in pair.b for pair in pairs if not pair.label}

    assert (shares_kind("nearest"), shares_kind("random")) == ({True}, {True, False})


def test_an_answer_that_another_split_gives_as_right_is_not_sampled(capsys):
    test = [{"question": "Who?", "answer": "Ann"}, {"question": "When?", "answer": "Bob"}]
    data = OwnFiles({"train": [*FAQ, {"question": "who?", "answer": "BOB"}], "test": test}, sample_negatives=2)
    assert [(pair.a, pair.b) for pair in data.pairs("test") if not pair.label] == [("When?", "Ann")]
    assert "2 question(s) get fewer than 2" in capsys.readouterr().err


def test_the_run_says_that_its_candidates_are_sampled():
    run = pairzoo.train("overlap", FAQ, options={"data.sample_negatives": 2, "trainer.max_epochs": 1})
    assert "sampled" in [caveat.kind for caveat in run.record.caveats]


def test_labels_and_sampling_do_not_mix(cli, pair_files):
    assert "--data.columns label=" in cli("data", pair_files["ranking"], "--data.sample_negatives", 2, code=2).err
    file = written("faq.csv", "question,answer\n" + "".join(f"Who is {n}?,{n % 4 or ''}\n" for n in range(20)))
    assert "--data.sample_negatives" in cli("data", file, code=2).err
    assert "line 2: the column 'answer' is empty" in cli("data", file, "--data.sample_negatives", 2, code=2).err
    with pytest.raises(UserError, match="add more questions"):
        OwnFiles(FAQ[:2], sample_negatives=2).splits()
