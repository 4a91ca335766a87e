"""A folder from `--format transformers` gives the run's scores in plain transformers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.special
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import pairzoo

from support import tiny

PAIRS = [("The dog doesn't see a cat.", "I cannot run 5km for £3"), ("Im gonna [SEP]", "Its 20°C, wed think 😀😀")]


def outputs(cls, *texts):
    inputs = AutoTokenizer.from_pretrained("out")(*texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        return cls.from_pretrained("out")(**inputs), inputs


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_a_cross_encoder_keeps_its_scores_on_words_that_spacy_splits(cli, trained, kind):
    run = trained("cross-encoder", kind)
    cli("export", run.path, "--out", "out", "--format", "transformers")
    predictor = pairzoo.load(run)
    logits = outputs(AutoModelForSequenceClassification, *map(list, zip(*PAIRS, strict=True)))[0].logits
    expected = predictor.probabilities(PAIRS)[0]
    if kind == "classification":
        logits[:, 1] += scipy.special.logit(predictor.task.threshold)
    found = logits.sigmoid() if kind == "ranking" else logits.softmax(1)
    np.testing.assert_allclose(found, expected[:, 1:] if kind == "ranking" else expected, atol=1e-5)
    assert "CrossEncoder(" in Path("out/README.md").read_text()


def test_the_folder_gives_the_labels_of_the_runs_threshold(trained, pair_files):
    predictor, pairs = pairzoo.load(trained("cross-encoder")), tiny.pairs_in(pair_files["classification"])
    threshold = float(np.median([row["probabilities"]["same"] for row in predictor.predict(pairs)]))
    predictor.task = predictor.task.with_threshold(threshold)
    predictor.matcher.schema = replace(predictor.matcher.schema, task=predictor.task)
    pairzoo.export(predictor, "out", format="transformers")
    logits = outputs(AutoModelForSequenceClassification, *map(list, zip(*pairs, strict=True)))[0].logits
    assert [predictor.task.labels[n] for n in logits.argmax(1)] == [row["label"] for row in predictor.predict(pairs)]
    assert logits.argmax(1).sum() == 30


def test_a_bi_encoder_keeps_its_embeddings(trained):
    run, texts = trained("bi-encoder"), [a for a, _ in PAIRS]
    with pytest.raises(pairzoo.UserError, match="--format embeddings"):
        pairzoo.export(run, "out", format="transformers")
    pairzoo.export(run, "out", format="embeddings")
    output, inputs = outputs(AutoModel, texts)
    summed = (output.last_hidden_state * inputs.attention_mask[..., None]).sum(1)
    expected = pairzoo.load(run).encode(texts)
    np.testing.assert_allclose(torch.nn.functional.normalize(summed), expected, atol=1e-5)
    np.testing.assert_allclose(pairzoo.load("hf:out").encode(texts), expected, atol=1e-5)


def test_sentence_transformers_gives_the_same_scores(trained):
    import sentence_transformers as library

    cross, bi, texts = trained("cross-encoder", "ranking"), trained("bi-encoder"), [a for a, _ in PAIRS]
    folders = [str(pairzoo.export(run, x, format=x).path) for run, x in [(cross, "transformers"), (bi, "embeddings")]]
    expected = [row["score"] for row in pairzoo.load(cross).predict(PAIRS)]
    np.testing.assert_allclose(library.CrossEncoder(folders[0]).predict(PAIRS), expected, atol=1e-5)
    np.testing.assert_allclose(
        library.SentenceTransformer(folders[1]).encode(texts), pairzoo.load(bi).encode(texts), atol=1e-5
    )


def test_a_reranker_from_the_hub_keeps_its_head(tiny_bert, tmp_path):
    name = f"hf:{tiny.classifier(tmp_path / 'model', tiny_bert, ['yes', 'no'])}"
    assert pairzoo.export(name, "out", format="transformers").largest_difference < 1e-5


def test_another_matcher_is_refused_by_name(cli, trained):
    error = cli("export", trained("isg").path, "--out", "out", "--format", "transformers", code=2).err
    assert "Cannot export isg" in error
    assert not Path("out").exists()
