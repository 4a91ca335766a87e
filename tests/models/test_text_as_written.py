"""A transformer tokenises the text as it was written, and words get their pieces by character offsets."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

import pairzoo
from pairzoo import PairBatch, UserError, catalog
from pairzoo.inference.explanation import without
from pairzoo.text.parse import Parse
from pairzoo.text.word_pieces import TextPieces
from pairzoo.text.words import WordSplitter

from support import tiny
from support.processes import run_forked, without_spacy

PAIR = "I cannot run 5km, and she doesn't (yet).", "Zoë's e-mail: 😀 £3!"
ROWS = [{"a": f"The dog doesn't see {n}.", "b": "a " * 150 + f"cat {n}km", "label": n % 2} for n in range(30)]


def parsed(text):
    return replace(Parse.unpack(WordSplitter("blank:en").parse([text])[0]), written=text)


@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
)
def test_the_pieces_are_the_tokenizers_own_and_each_word_has_those_that_overlap_it(name):
    tokenizer, (a, b) = AutoTokenizer.from_pretrained(name), map(parsed, PAIR)
    arrays, own = TextPieces(tokenizer, 512).arrays([a], [b]), tokenizer(*PAIR)
    assert arrays["input_ids"][0].tolist() == own.input_ids
    for side, (letter, parse) in enumerate(zip("ab", (a, b), strict=True)):
        first, last = arrays[f"words_{letter}"][0], arrays[f"last_words_{letter}"][0]
        assert [parse.text[start:end] for start, end in parse.spans()] == parse.words
        for word, (start, end) in enumerate(parse.spans()):
            expected = {own.char_to_token(place, sequence_index=side) for place in range(start, end)}
            found = np.flatnonzero((first <= word) & (word <= last)).tolist()
            assert expected <= set(found)
            assert all(own.token_to_chars(n).start < end and own.token_to_chars(n).end >= start for n in found)


def test_two_words_in_one_piece_both_get_its_vector(tiny_bert):
    encoder = tiny.encoder(tiny_bert).eval()
    parse = replace(Parse.of_words(["d", "og", "cat"]), written="dog cat")
    batch = PairBatch.collate([parse], [parse], encoder.featurizer)
    torch.testing.assert_close(encoder(batch).a[0], encoder.pieces(batch)[0, [1, 1, 2]])


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("Il vient de le nord", "Il vient du nord", ["Il", "vient", "du", "u", "nord"]),
        ("`` Hi '' he said", '"Hi" he said', ['"', "Hi", '"', "he", "said"]),
    ],
)
def test_words_that_a_parser_respelled_keep_their_places(words, text, expected):
    spans = replace(Parse.of_words(words.split()), written=text).spans()
    assert [text[start:end] for start, end in spans] == expected


@pytest.mark.parametrize(("max_words", "pieces"), [(None, 150), (20, 20)])
def test_isg_and_its_control_get_the_same_batches_of_tokens(max_words, pieces, tiny_bert):
    batches = []
    for name, parser in [("isg", "en_core_web_lg"), ("cross-encoder", "none")]:
        data = catalog.data_module(catalog.IN_MEMORY, {"parser": parser, "max_words": max_words, "batch_size": 4}, ROWS)
        data.seed = 0
        data.parse(catalog.matcher_class(name)(data.schema, encoder=tiny_bert).featurizer)
        batches.append([batch.features["input_ids"].tolist() for batch in data.train_dataloader()])
        assert data.datasets["train"].is_cut.all() == (name == "isg" or max_words == 20)
    assert batches[0] == batches[1]
    assert batches[0][0][0].count(AutoTokenizer.from_pretrained(tiny_bert).vocab["a"]) == pieces


def test_a_cross_encoder_and_its_export_read_to_the_encoders_limit_without_spacy(trained):
    pairs = [("A dog", "a " * length + word) for length in (150, 600) for word in ("dog", "cat")]
    for source in (run := trained("cross-encoder", "ranking"), pairzoo.export(run, "export")):
        rows = pairzoo.load(source).predict([*pairs, ("A dog", "ฝนตกหนัก")])
        assert [list(row) for row in rows] == [["score"]] * 2 + [["score", "cut"]] * 2 + [["error"]]
        assert rows[0] != rows[1]
    script = f"import pairzoo; print(*pairzoo.load({str(run.path)!r}).predict([('a', 'b')])[0])"
    assert run_forked(without_spacy(script)).out == "score\n"


def test_a_word_is_left_out_of_the_text_as_it_was_written():
    assert [without(parsed("She doesn't, really."), n).text for n in (2, 4)] == ["She does, really.", "She doesn't, ."]


@pytest.mark.parametrize("text", ["面" * 2_000_000, "a " * 100_000, "x" * 30_000 + " end"], ids=len)
@pytest.mark.parametrize("parser", ["blank:en", "none"])
def test_a_huge_text_is_split_as_far_as_it_is_read(text, parser):
    words = Parse.packed_words(WordSplitter(parser, 100).parse([text])[0])
    assert min(len(words), 101) == min(len(text.split()), 101)


def test_training_stops_on_texts_that_the_encoder_cannot_read(tiny_bert):
    rows = [{"a": f"ฝนตกหนัก {n}", "b": f"แมวนอนหลับ {n}", "label": n % 2} for n in range(30)]
    with pytest.raises(UserError, match="--model.encoder .*multilingual"):
        pairzoo.train("cross-encoder", rows, options={"model.encoder": tiny_bert})
