"""A run can tell when its encoder is not the published model, or when its parser or encoder does not fit the text."""

import shutil
from pathlib import Path

import pytest

from pairzoo import catalog
from pairzoo.data.language import language_warnings
from pairzoo.models.encoders.static import VectorLookup
from pairzoo.text.featurizer import Featurizer
from pairzoo.text.parse import Parse
from pairzoo.text.pipeline import DEFAULT_PARSER, pipeline_folder
from pairzoo.text.vectors import file_vectors

from support import tiny, written

TEXTS = {
    "tweet": "omg lol @ 3am , my sis just DMed the whole fam 😂 🙈 4815162342 u cant make this up",
    "German": "Die Bäckerin repariert gerade eine kaputte Standuhr in ihrer Werkstatt .",
    "Chinese": "面包师正在修理一座旧钟 。",
}


def packed(text):
    return [Parse.of_words(text.split()).pack()]


@pytest.mark.parametrize(("kind", "is_told"), [("SequenceClassification", True), ("MaskedLM", False)])
def test_a_trained_head_that_is_left_out_is_named(kind, is_told, tiny_bert):
    import transformers

    shutil.copytree(tiny_bert, "model")
    getattr(transformers, f"BertFor{kind}")(transformers.BertConfig.from_pretrained("model")).save_pretrained("model")
    assert [f"(BertFor{kind}), which is left out" in x for x in tiny.encoder("model").caveats] == [True] * is_told


def test_weights_that_an_encoder_lacks_are_named(tiny_bert):
    config = Path(shutil.copytree(tiny_bert, "model"), "config.json")
    config.write_text(config.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2'))
    (caveat,) = tiny.encoder("model").caveats
    assert "no weights for 16 tensors, such as encoder.layer.1." in caveat


@pytest.mark.parametrize(
    ("language", "unfit"), [("tweet", []), ("German", ["parser"]), ("Chinese", ["parser", "encoder"])]
)
def test_another_language_is_noticed(language, unfit, tiny_bert):
    featurizer = tiny.encoder(tiny_bert).featurizer
    found = language_warnings(packed(TEXTS[language]), pipeline_folder(DEFAULT_PARSER), featurizer)
    assert [warning.split()[2] for warning in found] == unfit
    assert all(("--data.parser" in x) == ("the parser" in x) and "--model.encoder" in x for x in found)


def test_static_vectors_are_judged_by_the_words_that_have_letters():
    lookup = VectorLookup(file_vectors(written("v.txt", "dog 1 2\ncat 2 1\n")))
    assert (
        language_warnings(packed("Dog cat 12 !"), None, lookup) == language_warnings(packed("12"), None, lookup) == []
    )
    assert "25% of the words" in language_warnings(packed("dog cat dog Hund !"), None, lookup)[0]


def test_a_data_module_keeps_the_warnings_unless_its_parses_are_the_users_own():
    rows = [{"a": f"{TEXTS['German']} {n}", "b": f"Sie schläft {n}", "label": n % 2} for n in range(12)]
    parses = tiny.conllu(Path("own.conllu"), [row[side] for row in rows for side in "ab"])
    for options, count in [({}, 1), ({"parses": parses}, 0)]:
        data = catalog.data_module(catalog.IN_MEMORY, options, rows)
        data.parse(Featurizer())
        assert len(data.language_warnings) == count


def test_real_tweets_are_english(real_data):
    from spacy.lang.en import English

    tokenizer, texts = English().tokenizer, catalog.data_module("twitter", {"limit": 200}).texts()
    parses = [Parse.of_words([word.text for word in tokenizer(text)]).pack() for text in texts]
    assert language_warnings(parses, pipeline_folder(DEFAULT_PARSER), Featurizer()) == []
