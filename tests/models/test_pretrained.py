"""Pretrained encoders of several kinds: their tokenizers, their capacity and their download."""

import hashlib
import io
import json
import shutil
import sys
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from tokenizers import Regex, Tokenizer, models, processors, trainers
from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

from pairzoo import UserError
from pairzoo.io.hub import model_file
from pairzoo.output.console import other_rank, silenced

from support import tiny, written

WORDS = "the nurse thanked 2024 doctors".split()
SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
PRE_TOKENIZERS = {
    "alone": lambda: ByteLevel(add_prefix_space=False),
    "first": lambda: Sequence([ByteLevel(add_prefix_space=False)]),
    "after a split": lambda: Sequence(
        [Split(Regex(r" ?[a-z]+| ?\d"), "isolated"), ByteLevel(add_prefix_space=False, use_regex=False)]
    ),
}


def save_model(kind, folder, **options):
    from transformers import AutoConfig, AutoModel

    AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=300, **SIZES, **options)).save_pretrained(folder)
    return folder


def modern_bert(pre_tokenizer):
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = PRE_TOKENIZERS[pre_tokenizer]()
    trainer = trainers.BpeTrainer(special_tokens=["[PAD]", "[CLS]", "[SEP]"], show_progress=False)
    backend.train_from_iterator([" " + " ".join(WORDS)], trainer)
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]")
    tokenizer.save_pretrained("model")
    ids = {"pad_token_id": 0, "bos_token_id": 1, "cls_token_id": 1, "eos_token_id": 2, "sep_token_id": 2}
    return save_model("modernbert", "model", **ids), tokenizer


def pieces(encoder):
    return encoder.tokenizer(WORDS, is_split_into_words=True).tokens()


def stored(encoder):
    encoder.save(Path("run"))
    return tiny.encoder("run", saved=True, transformer_input="words")


@pytest.mark.parametrize("pre_tokenizer", PRE_TOKENIZERS)
def test_a_byte_level_tokenizer_reads_split_words_as_running_text(pre_tokenizer):
    folder, original = modern_bert(pre_tokenizer)
    encoder = tiny.encoder(folder, transformer_input="words")
    assert pieces(encoder) == pieces(stored(encoder)) == original(" " + " ".join(WORDS)).tokens()


@pytest.mark.parametrize("pre_tokenizer", PRE_TOKENIZERS)
def test_a_run_trained_without_word_boundaries_keeps_its_pieces(pre_tokenizer):
    from transformers import AutoTokenizer

    folder, _ = modern_bert(pre_tokenizer)
    trained_with = AutoTokenizer.from_pretrained(folder, add_prefix_space=True, split_special_tokens=True)
    trained_with.save_pretrained(folder)
    found = pieces(tiny.encoder(folder, saved=True, transformer_input="words"))
    assert found == trained_with(WORDS, is_split_into_words=True).tokens()
    assert "Ġ" not in "".join(found)


@pytest.mark.parametrize(("kind", "capacity"), [("bert", 34), ("roberta", 32), ("xlm-roberta", 32), ("mpnet", 32)])
def test_the_capacity_is_all_that_the_model_can_read(kind, capacity, tiny_bert):
    from transformers import AutoTokenizer

    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained("model")  # it names no length
    encoder = tiny.encoder(save_model(kind, "model", max_position_embeddings=34))
    assert encoder.featurizer.capacity == capacity
    assert encoder.model(torch.full((1, capacity), 7)).last_hidden_state.shape == (1, capacity, 8)
    with pytest.raises((IndexError, RuntimeError)):
        encoder.model(torch.full((1, capacity + 1), 7))
    assert tiny.encoder("model", saved=True, transformer_input="words").featurizer.capacity == capacity


def test_deberta_v3_loads_from_a_sentencepiece_model():
    import sentencepiece

    model = io.BytesIO()
    special = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
    options = {f"{role}_piece": piece for role, piece in special.items()}
    options |= {f"{role}_id": index for index, role in enumerate(special)}
    options |= {"vocab_size": 40, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(WORDS * 5), model_writer=model, **options)
    written("model/spm.model", model.getvalue())
    folder = save_model("deberta-v2", "model", relative_attention=True, position_biased_input=False)

    encoder = tiny.encoder(folder, transformer_input="words")
    expected = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(" ".join(WORDS), out_type=str)
    assert pieces(encoder) == pieces(stored(encoder)) == ["[CLS]", *expected, "[SEP]"]


@pytest.fixture
def hub(tiny_bert, tmp_path, monkeypatch):
    """Serves the tiny BERT under any name, to an empty cache. For the owner `mirror`, a 404 names no cause."""
    from huggingface_hub import constants

    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = Path(tiny_bert, self.path.rpartition("/")[2])
            if self.path.startswith("/api/"):
                status, body = 200, json.dumps([] if "/tree/" in self.path else {"id": "a/b", "sha": "a" * 40}).encode()
            else:
                status, body = (200, file.read_bytes()) if file.is_file() else (404, b"")
            self.send_response(status)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            if status == 404 and "/mirror/" not in self.path:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)  # it would keep the address
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield asked
        server.shutdown()


def test_every_file_of_a_pinned_model_comes_from_its_revision(hub, tiny_bert):
    name = f"tiny/bert@{'a' * 40}"
    assert model_file(name, "config.json")["hidden_size"] == tiny.encoder(name).width == 32
    assert {path.split("/")[4] for path in hub if "/resolve/" in path} == {"a" * 40}
    assert tiny.encoder(str(shutil.copytree(tiny_bert, "folder@2"))).width == 32


@pytest.fixture
def transformers_logging(monkeypatch):
    from transformers.utils import logging

    monkeypatch.setattr(sys.modules["huggingface_hub.utils.tqdm"], "HF_HUB_DISABLE_PROGRESS_BARS", None)
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.enable_progress_bar()
    yield logging
    logging.set_verbosity(level)
    (logging.enable_progress_bar if bars else logging.disable_progress_bar)()


@pytest.mark.parametrize(("context", "shown"), [(nullcontext, True), (other_rank, True), (silenced, False)])
def test_only_a_download_shows_progress(context, shown, hub, transformers_logging, capsys, monkeypatch):
    capsys.readouterr()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with context():
        tiny.encoder("tiny/bert")
    out, err = capsys.readouterr()
    assert out == ""
    assert "Downloading the encoder tiny/bert" in err and "model.safetensors: 100%" in err if shown else err == ""
    assert "Loading weights" not in err
    tiny.encoder("tiny/bert")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("loading", "downloading"), [(True, True), (True, False), (False, True), (False, False)])
def test_loading_restores_the_callers_logging(loading, downloading, tiny_bert, transformers_logging, tmp_path):
    from huggingface_hub import utils

    logging = transformers_logging
    logging.set_verbosity_info()
    (logging.enable_progress_bar if loading else logging.disable_progress_bar)()
    (utils.enable_progress_bars if downloading else utils.disable_progress_bars)()
    tiny.encoder(tiny_bert)
    with pytest.raises(UserError, match="Cannot load"):
        tiny.encoder(str(tmp_path))
    assert logging.get_verbosity() == logging.INFO
    assert (logging.is_progress_bar_enabled(), not utils.are_progress_bars_disabled()) == (loading, downloading)


@pytest.mark.parametrize("owner", ["hub", "mirror"])
def test_a_prepared_run_needs_no_network(owner, hub, cli, pair_files, monkeypatch):
    words = ["--model", "bi-encoder", "--model.encoder", f"{owner}/bert", "--data", pair_files["ranking"]]
    cli("prepare", *words)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    cli("train", *words, "--trainer.max_epochs", 1, "--out", "run")
    assert 0 < cli("predict", "run", "--pair", "a dog", "a cat").json["score"] < 1


@pytest.mark.parametrize("length", [3, 8, 9, 40])
def test_deberta_gives_the_same_states_and_gradients_from_near_positions_alone(length):
    from transformers import AutoConfig, AutoModel

    from pairzoo.models.encoders.near_positions import NearAttention, score_near_positions_only

    relative = {"relative_attention": True, "position_buckets": 16, "share_att_key": True, "pos_att_type": "p2c|c2p"}
    sizes = SIZES | {"num_attention_heads": 2, "vocab_size": 50, "initializer_range": 0.5}
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model("deberta-v2", **sizes, **relative)).eval()
    pieces, weights = torch.randint(50, (3, length)), torch.randn(3, length, 8)

    def states_and_gradient():
        states = model(pieces)[0]
        return states, torch.autograd.grad((states * weights).sum(), model.encoder.rel_embeddings.weight)

    expected = states_and_gradient()
    score_near_positions_only(model)
    assert any(isinstance(layer, NearAttention) for layer in model.modules())
    torch.testing.assert_close(states_and_gradient(), expected, atol=1e-4, rtol=1e-4)
