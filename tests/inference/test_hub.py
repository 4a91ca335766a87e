"""`hf:NAME` gives the scores that transformers gives."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import pairzoo
from pairzoo import UserError, catalog
from pairzoo.io.hub import model_file
from pairzoo.tasks import Ranking
from pairzoo.text.spacy_parser import SpacyParser
from pairzoo.text.words import WordSplitter

from support import ROOT, tiny, written
from support.processes import run_forked, without_spacy

PAIRS = [("The dog doesn't run.", "A cat sees it"), ("Bread", "the old man " * 200), ("The dog doesn't run.", "Stone!")]


def their_logits(name, pairs):
    inputs = AutoTokenizer.from_pretrained(name)(
        *map(list, zip(*pairs, strict=True)), padding=True, truncation=True, max_length=512, return_tensors="pt"
    )
    with torch.no_grad():
        return AutoModelForSequenceClassification.from_pretrained(name).eval()(**inputs).logits


def test_a_classifier_keeps_its_head_and_its_label_names(tiny_bert, cli):
    labels = ["NEUTRAL", "ENTAILMENT", "CONTRADICTION"]
    name = tiny.classifier(Path("nli"), tiny_bert, labels)
    matcher = pairzoo.load(f"hf:{name}")
    rows, expected = matcher.predict(PAIRS), their_logits(name, PAIRS).softmax(1).tolist()
    assert [row["probabilities"] for row in rows] == [
        pytest.approx(dict(zip(labels, row, strict=True)), abs=1e-5) for row in expected
    ]
    assert ["cut" in row for row in rows] == [False, True, False]
    assert matcher.rank(PAIRS[0][0], [PAIRS[0][1]])[0]["score"] == pytest.approx(expected[0][1], abs=1e-5)
    gold = written(
        "gold.csv",
        "a,b,label\n" + "".join(f"{a},{b},{x['label'].lower()}\n" for (a, b), x in zip(PAIRS, rows, strict=True)),
    )
    assert cli("evaluate", f"hf:{name}", "--data", gold, "--json").json["accuracy"] == 1


def test_the_positive_label_is_found_by_its_name(tiny_bert):
    name = tiny.classifier(Path("qnli"), tiny_bert, ["entailment", "not_entailment"])
    (best,) = pairzoo.load(f"hf:{name}").rank(PAIRS[0][0], [PAIRS[0][1]])
    assert best["score"] == pytest.approx(their_logits(name, PAIRS[:1]).softmax(1)[0, 0].item(), abs=1e-5)


@pytest.mark.parametrize(("problem", "activation"), [(None, torch.sigmoid), ("regression", torch.clone)])
def test_one_output_is_a_score(problem, activation, tiny_bert):
    name = tiny.classifier(Path("reranker"), tiny_bert, ["LABEL_0"], problem_type=problem)
    scores = [row["score"] for row in pairzoo.load(f"hf:{name}").predict(PAIRS)]
    assert scores == pytest.approx(activation(their_logits(name, PAIRS)[:, 0]).tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, lambda x: x.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda x: x[0]),
        ({"pooling_mode": "max"}, lambda x: x.amax(0)),
    ],
)
def test_an_embedder_scores_by_cosine_with_its_own_pooling_and_length(pooling, pool, tiny_bert):
    matcher = pairzoo.load(f"hf:{tiny.embedder(Path('embedder'), tiny_bert, pooling, ['Normalize'])}")
    tokenizer, model = AutoTokenizer.from_pretrained(tiny_bert), AutoModel.from_pretrained(tiny_bert).eval()

    def embedded(text):
        vector = pool(model(**tokenizer(text, truncation=True, max_length=12, return_tensors="pt"))[0][0]).detach()
        return (vector / vector.norm()).numpy()

    texts = [text for pair in PAIRS for text in pair]
    np.testing.assert_allclose(matcher.encode(texts, batch_size=2), list(map(embedded, texts)), atol=1e-5)
    cosines = [embedded(a) @ embedded(b) for a, b in PAIRS]
    assert [row["score"] for row in matcher.predict(PAIRS)] == pytest.approx(cosines, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "layers"),
    [
        ({"prompts": {"query": "the man: "}, "default_prompt_name": "query"}, ""),
        ({"truncate_dim": 5}, "N"),
        ({"truncate_dim": 5, "similarity_fn_name": "dot"}, "N"),
        ({"similarity_fn_name": "dot"}, ""),
        ({"similarity_fn_name": "euclidean"}, "D"),
        ({"similarity_fn_name": "manhattan"}, "DN"),
        ({}, "ND"),
    ],
)
def test_an_embedder_gives_the_scores_of_sentence_transformers(settings, layers, tiny_bert):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    cased = shutil.copytree(tiny_bert, "cased")
    AutoTokenizer.from_pretrained(cased, do_lower_case=False).save_pretrained(cased)
    after = [modules.Dense(32, 7) if layer == "D" else modules.Normalize() for layer in layers]
    SentenceTransformer(modules=[modules.Transformer(cased), modules.Pooling(32), *after], **settings).save("model")
    file = Path("model/sentence_bert_config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_lower_case": True}))
    oracle = SentenceTransformer("model")
    expected = oracle.similarity_pairwise(*(oracle.encode(list(texts)) for texts in zip(*PAIRS, strict=True)))
    for name in ["hf:model", *([pairzoo.export("hf:model", "export")] if "prompts" in settings else [])]:
        scores = [row["score"] for row in pairzoo.load(name).predict(PAIRS)]
        assert scores == pytest.approx(expected.tolist(), abs=2e-4)
    if layers == "ND":
        rows = [{"a": f"A dog {n}", "b": f"A cat {n}", "label": n % 2} for n in range(20)]
        run = pairzoo.train(data=rows, init="hf:model", options={"trainer.max_epochs": 0})
        np.testing.assert_allclose(*(pairzoo.load(x).encode(["A Dog"]) for x in (run, "hf:model")), atol=1e-6)


@pytest.mark.parametrize("labels", [["LABEL_0"], ["no", "yes"]])
def test_a_confident_model_ranks_by_its_logits(labels, tiny_bert):
    name, texts = tiny.classifier(Path("model"), tiny_bert, labels), ["A cat", "Stone", "the old man", "A river"]
    model = AutoModelForSequenceClassification.from_pretrained(name)
    model.classifier.bias.data[-1] += 60
    model.save_pretrained(name)
    logits = their_logits(name, [("A dog", text) for text in texts])
    expected = (logits[:, -1] - logits[:, :-1].sum(1)).argsort(descending=True).tolist()
    assert expected != sorted(expected)
    for source in (f"hf:{name}", pairzoo.export(f"hf:{name}", "export")):
        results = pairzoo.rank(source, ["A dog"], texts)[0]["results"]
        assert [x["index"] for x in results] == expected
        assert [x["score"] for x in results] == pytest.approx([1] * 4, abs=1e-9)


def test_a_decoder_without_a_padding_id_gives_the_scores_of_each_pair_alone(tiny_bert):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "head_dim": 8}
    config = AutoConfig.for_model("qwen3", vocab_size=300, num_key_value_heads=1, initializer_range=0.5, **sizes)
    AutoModelForSequenceClassification.from_config(config).save_pretrained("model")
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained("model")
    rows = pairzoo.load("hf:model").predict(PAIRS[::2])
    expected = [their_logits("model", [pair]).softmax(1)[0, 1].item() for pair in PAIRS[::2]]
    assert [row["probabilities"]["LABEL_1"] for row in rows] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("damage", ["cut short", "no head"])
def test_a_model_with_incomplete_weights_is_refused(damage, tiny_bert, cli):
    weights = Path(tiny.classifier(Path("broken"), tiny_bert, "xy"), "model.safetensors")
    content = weights.read_bytes()[:9000] if damage == "cut short" else Path(tiny_bert, weights.name).read_bytes()
    weights.write_bytes(content)
    assert "broken" in cli("predict", "hf:broken", "--pair", "a", "b", code=2).err


def test_a_score_is_evaluated_on_every_kind_of_file(cli, tiny_bert, pair_files, trained):
    name = f"hf:{tiny.embedder(Path('embedder'), tiny_bert, longest=64)}"
    found = {kind: cli("evaluate", name, "--data", file, "--json").json for kind, file in pair_files.items()}
    assert [list(found[kind]) for kind in tiny.KINDS] == [
        ["average_precision", "auc", "max_f1"],
        ["pearson", "spearman"],
        ["map", "mrr"],
    ]
    scores = [row["score"] for row in cli("predict", name, pair_files["classification"]).rows]
    assert found["classification"]["auc"] == pytest.approx(roc_auc_score([1, 0] * 30, scores))
    assert cli("evaluate", trained("overlap", "similarity").path, "--data", pair_files["ranking"], "--json").json == {
        "map": 1,
        "mrr": 1,
    }


def test_other_models_are_refused_by_name(tiny_bert, trained):
    for name, reason in [
        (tiny_bert, "neither classifies pairs nor embeds"),
        (tiny.embedder(Path("lstm"), tiny_bert, more_modules=["LSTM"]), "LSTM"),
        (tiny.embedder(Path("last"), tiny_bert, {"pooling_mode_lasttoken": True}), "the pooling 'lasttoken'"),
        (tiny.classifier(Path("tags"), tiny_bert, "xyz", problem_type="multi_label_classification"), "one of several"),
    ]:
        with pytest.raises(UserError, match=reason):
            pairzoo.load(f"hf:{name}")
    with pytest.raises(UserError, match="no embeddings"):
        pairzoo.load(trained("overlap")).encode(["A dog."])


def test_a_file_that_the_hub_lacks_is_told_from_a_failure():
    assert model_file("cross-encoder/ms-marco-MiniLM-L6-v2", "no-such-file.json") is None
    with pytest.raises(UserError, match="Cannot read config.json"):
        pairzoo.load("hf:no/such/name")


def test_no_parser_is_loaded(tiny_bert):
    name = tiny.classifier(Path("reranker"), tiny_bert, ["LABEL_0"])
    script = f"import pairzoo; print(*pairzoo.load('hf:{name}').predict([('a', 'b')])[0])"
    assert run_forked(without_spacy(script)).out == "score\n"


def test_a_published_reranker_gives_its_own_scores_on_wikiqa(real_data):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    pairs = catalog.data_module("wikiqa", {"limit": 40}).pairs("test")
    texts = [(pair.a, pair.b) for pair in pairs]
    matcher = pairzoo.load(f"hf:{name}")
    assert matcher.task == Ranking()
    expected = their_logits(name, texts)[:, 0].sigmoid().tolist()
    assert [row["score"] for row in matcher.predict(texts)] == pytest.approx(expected, abs=1e-4)


def test_an_untrained_bi_encoder_follows_the_cosine_and_a_run_keeps_its_pooling(tiny_bert, pair_files):
    name = tiny.embedder(Path("embedder"), tiny_bert, {"pooling_mode": "cls"})
    options = {"model.encoder": name, "trainer.max_epochs": 0}
    matcher = pairzoo.load(pairzoo.train("bi-encoder", pair_files["similarity"], options=options))
    published, pairs = pairzoo.load(f"hf:{name}"), tiny.pairs_in(pair_files["similarity"])[:12]
    np.testing.assert_allclose(*(x.encode([PAIRS[1][1], "A dog"]) for x in (matcher, published)), atol=1e-6)
    ours, cosines = ([row["score"] for row in x.predict(pairs)] for x in (matcher, published))
    assert np.corrcoef(ours, cosines)[0, 1] > 0.98


def test_a_matcher_without_syntax_needs_no_pipeline(tiny_bert, monkeypatch, cli):
    monkeypatch.setattr(SpacyParser, "__init__", lambda *_: pytest.fail("a pipeline was opened"))
    rows = [{"a": f"The dog 犬 runs {n}", "b": f"Der Hund läuft {n}", "label": n % 2} for n in range(30)]
    for parser in ({}, {"data.parser": "blank:de"}, {"data.parser": "none"}):
        run = pairzoo.train(
            "cross-encoder", rows, options={"model.encoder": tiny_bert, "trainer.max_epochs": 1} | parser
        )
        assert "label" in pairzoo.load(run).predict([("dog 犬", "Hund")])[0]
    words = ["train", "--data", "probe", "--data.limit", 4, "--model.encoder", tiny_bert]
    assert "reads syntax" in cli(*words, "--model", "isg", "--data.parser", "none", code=2).err
    assert "cannot split" in cli(*words, "--model", "cross-encoder", "--data.parser", "blank:zz", code=2).err


def test_only_a_built_in_matcher_that_uses_nothing_of_the_pipeline_goes_without(cli, trained):
    own = written("mine.py", (ROOT / "models/overlap.py").read_text())
    for model, parser in [("overlap", "blank:en"), ("decatt", "en_core_web_lg"), (own, "en_core_web_lg")]:
        assert f"parser: {parser}" in cli("train", "--model", model, "--data", "probe", "--print_config").out
    assert "<svg" in pairzoo.load(trained("decatt")).explain("A dog runs.", "A cat").html()  # it has no trees to draw


def test_the_rules_alone_find_the_words_of_the_default_pipeline(real_data):
    texts = [
        text
        for name in ("wikiqa", "pit2015")
        for pair in catalog.data_module(name, {}).pairs("test")
        for text in pair[1:3]
    ]
    assert WordSplitter("blank:en").parse(texts) == SpacyParser("en_core_web_lg").words_only(texts)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "distilbert"])
def test_a_new_head_and_an_exported_threshold_go_into_the_output_layer(kind, tiny_bert, pair_files):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "pad_token_id": 0, "num_labels": 3}
    tokenizer = AutoTokenizer.from_pretrained(tiny_bert, model_input_names=["input_ids", "attention_mask"])
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes)
    AutoModelForSequenceClassification.from_config(config).save_pretrained("model")
    tokenizer.save_pretrained("model")
    run = pairzoo.train(init="hf:model", data=pair_files["classification"], options={"trainer.max_epochs": 0})
    pairzoo.export(run, "export", format="transformers", threshold=0.8)
    same = torch.tensor([row["probabilities"]["same"] for row in pairzoo.load(run).predict(PAIRS[::2])])
    expected = same.logit() - torch.tensor(0.8).logit()
    torch.testing.assert_close(their_logits("export", PAIRS[::2]).diff()[:, 0], expected, atol=1e-4, rtol=0)
