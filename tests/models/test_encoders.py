import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from pairzoo import UserError
from pairzoo.models.encoders.cpu_layers import ConvolvingLinear, ThriftyDropout
from pairzoo.models.encoders.static import VectorLookup
from pairzoo.testing import batch_of, random_pairs
from pairzoo.text.vectors import SpacyVectors, file_vectors, torchtext_vectors

from support import tiny, written


def with_words(*texts):
    (pair,) = random_pairs([tuple(len(text.split()) for text in texts)])
    return [tuple(replace(parse, words=text.split()) for parse, text in zip(pair, texts, strict=True))]


def test_a_new_encoder_has_its_dropout_on(tiny_bert):

    model = tiny.matcher("cross-encoder", encoder=tiny_bert)
    batch, encoder = batch_of(model, random_pairs([(6, 6)])), tiny.encoder(tiny_bert)
    assert not torch.equal(encoder(batch).pair, encoder(batch).pair)


@pytest.mark.parametrize("texts", [20, 32])
def test_the_convolving_linear_is_a_linear(texts):
    layer, inputs = ConvolvingLinear(24, 40), torch.randn(texts, 9, 24, requires_grad=True)
    results = []
    for output in (layer(inputs), torch.nn.Linear.forward(layer, inputs)):
        results.append([output, *torch.autograd.grad(output.square().mean(), [inputs, *layer.parameters()])])
    torch.testing.assert_close(*results)


def test_thrifty_dropout_drops_its_share_in_every_place():
    torch.manual_seed(0)
    layer, ones = ThriftyDropout(0.1), torch.ones(20_001, 4)
    dropped = layer(ones)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 4, abs=0.007)
    assert torch.equal(layer.eval()(ones), ones)


def test_a_words_vector_is_the_mean_of_its_pieces(tiny_bert):
    model = tiny.matcher("cross-encoder", encoder=tiny_bert)
    batch = batch_of(model, with_words("dog xyz", "cat"))  # [CLS] dog x ##y ##z [SEP] cat [SEP]
    inputs = {name: batch.features[name] for name in ("input_ids", "token_type_ids")}
    pieces, encoded = model.encoder.model(**inputs).last_hidden_state[0], model.encoder(batch)
    torch.testing.assert_close(encoded.a[0], torch.stack([pieces[1], pieces[2:5].mean(0)]))
    torch.testing.assert_close(encoded.b[0], pieces[6:7])
    torch.testing.assert_close(encoded.pair[0], pieces[0])


def test_over_split_words_every_word_keeps_a_piece_when_a_pair_overflows(tiny_bert):
    model = tiny.encoder(tiny_bert, transformer_input="words")
    pairs = with_words("xyzxyzxyz " * 60, "dog " + "zyxzyxzyx " * 60)
    features = batch_of(model, pairs).features
    assert model.featurizer.overflows(*pairs[0])
    assert features["input_ids"].shape == (1, 512)
    assert set(features["words_a"][0].tolist()) == set(range(-1, 60))
    assert set(features["words_b"][0].tolist()) == set(range(-1, 61))


def test_a_special_token_in_a_text_stays_text(tiny_bert):
    model = tiny.matcher("cross-encoder", encoder=tiny_bert)
    ids = batch_of(model, with_words("dog [SEP] cat", "cat")).features["input_ids"]
    assert (ids == model.featurizer.tokenizer.sep_token_id).sum() == 2


def test_roberta_reads_a_text_without_a_space_before_it(tmp_path):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    pieces = ByteLevelBPETokenizer(add_prefix_space=True)
    pieces.train_from_iterator(["the dog runs"] * 3, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    pieces.save_model(str(tmp_path))
    tokenizer = RobertaTokenizer.from_pretrained(tmp_path, model_max_length=512)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = RobertaConfig(vocab_size=len(tokenizer), type_vocab_size=1, max_position_embeddings=514, **sizes)
    RobertaModel(config).save_pretrained(tmp_path)

    model = tiny.matcher("isg", encoder=str(tmp_path))
    batch = batch_of(model, with_words("the dog", "dog runs"))
    assert batch.features["input_ids"][0].tolist() == tokenizer("the dog", "dog runs")["input_ids"]
    assert model(batch).probabilities.isfinite().all()


def test_a_missing_encoder_gives_one_message_for_this_interpreter(tmp_path):
    with pytest.raises(UserError, match="Cannot load the encoder") as error:
        tiny.matcher("isg", encoder=str(tmp_path))
    assert f"{sys.executable} -m pairzoo prepare" in str(error.value)


def test_unknown_words_get_stable_distinct_vectors(tiny_vectors):
    lookup = VectorLookup(file_vectors(written("v.txt", "dog 1 2 3 4\ncat 4 3 2 1\n")))
    ((a, b),) = with_words("Dog zx81 zx82", "zx81")
    first, second = lookup([a], [b]), pickle.loads(pickle.dumps(lookup))([a], [b])
    dog, zx81, zx82 = first["vectors_a"][0]
    assert dog.tolist() == [1, 2, 3, 4]
    assert torch.equal(zx81, second["vectors_b"][0, 0])
    assert not torch.equal(zx81, zx82)
    assert lookup.coverage(["dog", "dog", "Cat", "zx81"]) == {"all_words": 3 / 4, "distinct_words": 2 / 3}


@pytest.mark.parametrize("header", ["", "4 2\n"])
@pytest.mark.parametrize("end", ["\n", " \n", "\r\n"])
def test_vector_files_with_odd_tokens(header, end):
    table = {". . .": [1, 2], "at\u00a0home": [3, 4], "2": [5, 6], "route 66": [7, -8e-3]}
    vectors = file_vectors(written("v.vec", header + "".join(f"{w} {x} {y}{end}" for w, (x, y) in table.items())))
    assert len(vectors.matrix) == 4
    for word, expected in table.items():
        np.testing.assert_allclose(vectors.matrix[vectors.row(word)], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("a 1.0 2.0\nb 1.0 2.0\nc 1.0\n", "line 3: expected a word and 2 numbers"),
        ("a 1.0 2.0\nb 1.0 2.0\nc 1.0 2.0 3.0\n", "line 3"),
        ("a 1.0 2.0\nb 1.0 2.0\nc nan 1.0\n", "line 3"),
        ("3 2\na 1.0 2.0\n", "announces 3 words, but has 1"),
        ("", "holds no vectors"),
    ],
)
def test_a_bad_vector_file_is_refused_and_not_cached(content, complaint):
    path = written("v.txt", content)
    for _ in range(2):
        with pytest.raises(UserError, match=complaint):
            file_vectors(path)


def test_a_torchtext_name_reads_the_users_vector_cache():
    written(".vector_cache/glove.6B.50d.txt", "dog" + " 0.5" * 50 + "\ncat" + " -1.0" * 50 + "\n")
    vectors = torchtext_vectors("glove.6B.50d")
    assert vectors.matrix[vectors.row("cat")].tolist() == [-1] * 50
    with pytest.raises(UserError, match=r"Did you mean glove\.840B\.300d"):
        torchtext_vectors("glove.840.300d")


def test_the_default_vectors_are_gloves(real_data):
    glove, spacy = file_vectors(real_data / "formats/glove.840B.300d.txt"), SpacyVectors("en_core_web_lg")
    assert glove.matrix.shape == (256, 300)
    for word in ("the", "people", "because"):
        np.testing.assert_allclose(spacy.matrix[spacy.row(word)], glove.matrix[glove.row(word)], atol=1e-5)


@pytest.mark.parametrize(("suffix", "kept"), [(".npy", 0), (".npy", 130), (".words", 20)])
def test_damaged_converted_vectors_are_converted_again(suffix, kept):
    path = written("v.txt", "dog 1 2\ncat 3 4\n")
    damaged = file_vectors(path).matrix_file.with_suffix(suffix)
    damaged.write_bytes(damaged.read_bytes()[:kept])
    vectors = file_vectors(path)
    assert vectors.matrix[vectors.row("cat")].tolist() == [3, 4]


def test_vectors_reach_a_worker_without_a_cache(monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(written("no-folder", "")))
    vectors = pickle.loads(pickle.dumps(file_vectors(written("v.txt", "dog 1 2\ncat 3 4\n"))))
    assert vectors.matrix[vectors.row("cat")].tolist() == [3, 4]
