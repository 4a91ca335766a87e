"""This module writes a matcher as a folder that transformers and sentence-transformers load."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoder import output_layer
from ..errors import require
from ..files import write_json
from ..tasks import Classification, Ranking, Similarity, Task
from ..tasks.scores import RawScore
from ..text.word_pieces import JoinedTexts, Tokenising
from ..text.words import AT_SPACES
from .predictor import Predictor
from .samples import TEXT_PAIRS

_BUILT_LIKE_BERT = ("bert", "roberta", "xlm-roberta", "electra")
_SIZES = """vocab_size hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act layer_norm_eps
type_vocab_size pad_token_id hidden_dropout_prob attention_probs_dropout_prob""".split()
_POOLING_MODES = {"cls": "cls_token", "mean": "mean_tokens", "max": "max_tokens"}


def write_transformers(predictor: Predictor, folder: Path, only_embeddings: bool) -> float:
    """Write the folder, load it with transformers, and return its largest difference from the matcher on samples."""
    from transformers.utils import logging

    matcher: Any = predictor.matcher
    kind = _kind(predictor, only_embeddings)
    had_bars, level = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        if kind == "bi-encoder":
            _write_embedder(matcher.encoder, folder)
        else:
            model = _as_classifier(matcher) if kind == "cross-encoder" else matcher.encoder.model
            _with_threshold(model, matcher, predictor.task).save_pretrained(folder)
            _tokenizer(matcher).save_pretrained(folder)
        return _difference(predictor, folder)
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def usage(predictor: Predictor) -> str:
    """Return the Markdown that shows how sentence-transformers gets the matcher's scores from the folder."""
    task, pair = predictor.task, '[("A man is playing.", "Someone plays.")]'
    if predictor.backend.embeds:
        cls, call = "SentenceTransformer", 'encode(["A man is playing.", "Someone plays."])'
        text = "That gives the run's embeddings. The folder gives no labels, and no scores but their similarity."
    else:
        has_one_output = isinstance(task, Ranking) or getattr(predictor.matcher, "is_one_score", False)
        cls, call = "CrossEncoder", f"predict({pair}{'' if has_one_output else ', apply_softmax=True'})"
        text = "That gives a probability for each label in `config.json`."
        if has_one_output:
            text = "That gives the probability of a match."
        elif isinstance(task, Similarity):
            text += " The labels are levels of the scale, and the score is their mean, weighted by those probabilities."
        if task.positive:
            text += " The run's threshold is built in: here, 0.5 divides the labels as that threshold does in the run."
    code = f'from sentence_transformers import {cls}\n\n{cls}("path/to/this/folder").{call}'
    if predictor.backend.schema.transformer_input != "text":
        text += " Unlike the run, this folder cuts a text only at the encoder's limit."
    return f"```python\n{code}\n```\n\n{text}"


def _kind(predictor: Predictor, only_embeddings: bool) -> str:
    """Return the matcher's name, or raise a `UserError` if the folder could not do what its format promises."""
    matcher: Any = predictor.matcher
    kind = type(matcher).__module__.removeprefix("pairzoo.models.").replace("_", "-")
    require(
        kind in ("cross-encoder", "bi-encoder", "hub-classifier") and isinstance(matcher.featurizer, Tokenising),
        "this --format is for a cross-encoder, bi-encoder or hub-classifier over a transformer. Leave it out",
    )
    require(kind == "bi-encoder" or not only_embeddings, "--format embeddings is for a bi-encoder")
    require(
        kind != "bi-encoder" or only_embeddings or isinstance(predictor.task, RawScore),
        "sentence-transformers cannot hold the layer that gives a bi-encoder's labels and scores. Leave --format out, "
        "or write the embeddings alone with --format embeddings",
    )
    return kind


def _write_embedder(encoder: Any, folder: Path) -> None:
    settings = encoder.settings
    require(not settings.layers, "it has layers after its pooling, which only the format onnx holds")
    general = {"similarity_fn_name": settings.similarity, "truncate_dim": settings.width}
    prompts = {"prompts": {"text": settings.prompt}, "default_prompt_name": "text"} if settings.prompt else {}
    write_json(folder / "config_sentence_transformers.json", general | prompts)
    encoder.model.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    modules = [
        {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for n, (kind, path) in enumerate(paths.items())
    ]
    write_json(folder / "modules.json", modules)
    write_json(
        folder / "sentence_bert_config.json", {"max_seq_length": encoder.capacity, "do_lower_case": settings.lowers}
    )
    (folder / paths["Pooling"]).mkdir()
    modes = {f"pooling_mode_{mode}": name == encoder.pooling for name, mode in _POOLING_MODES.items()}
    write_json(
        folder / paths["Pooling"] / "config.json",
        {"word_embedding_dimension": encoder.model.config.hidden_size, **modes},
    )


def _as_classifier(matcher: Any) -> Any:
    """Return a model of transformers that computes what the cross-encoder does.

    BERT's own classifier has a tanh where ours has a ReLU. DeBERTa's takes any activation, and without its relative
    attention DeBERTa is BERT, so the weights are stored in that class.
    """
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    encoder, (_, hidden, _, output), task = matcher.encoder, matcher.classifier, matcher.schema.task
    config, spare = encoder.model.config, encoder.width - hidden.out_features
    require(
        config.model_type in _BUILT_LIKE_BERT and getattr(config, "embedding_size", encoder.width) == encoder.width,
        f"--format transformers needs an encoder that is built like BERT or RoBERTa, not {config.model_type}",
    )
    require(spare >= 0, f"--format transformers needs a --model.hidden of at most the encoder's {encoder.width}")
    weights = {}
    for name, weight in encoder.model.state_dict().items():
        for part in ("query", "key", "value"):
            name = name.replace(f"self.{part}.", f"self.{part}_proj.")
        weights[f"deberta.{name}"] = weight
    padding = encoder.model.embeddings.position_embeddings.padding_idx  # RoBERTa's positions start after it
    positions = weights[name := "deberta.embeddings.position_embeddings.weight"][
        0 if padding is None else padding + 1 :
    ]
    weight, bias = output.weight, output.bias
    if isinstance(task, Ranking):  # one logit, whose sigmoid is the score
        weight, bias, labels = weight[1:] - weight[:1], bias[1:] - bias[:1], ["score"]
    elif isinstance(task, Similarity):
        labels = [f"{level:g}" for level in torch.linspace(task.low, task.high, task.levels).tolist()]
    else:
        labels = list(task.labels)
    weights |= {
        name: positions,
        "pooler.dense.weight": F.pad(hidden.weight, (0, 0, 0, spare)),
        "pooler.dense.bias": F.pad(hidden.bias, (0, spare)),
        "classifier.weight": F.pad(weight, (0, spare)),
        "classifier.bias": bias,
    }
    settings = DebertaV2Config(
        **{size: getattr(config, size) for size in _SIZES},
        max_position_embeddings=len(positions),
        relative_attention=False,
        position_biased_input=True,
        pooler_hidden_act="relu",
        pooler_hidden_size=encoder.width,
        id2label=dict(enumerate(labels)),
        label2id={label: place for place, label in enumerate(labels)},
    )
    with torch.random.fork_rng(devices=[]):
        model = DebertaV2ForSequenceClassification(settings)
    model.load_state_dict(weights)
    return model


def _tokenizer(matcher: Any) -> Any:
    """Return the matcher's tokenizer, so that it gives the model the inputs that it reads."""
    from transformers import PreTrainedTokenizerFast

    own, schema = matcher.encoder.tokenizer, matcher.schema
    require(
        schema.transformer_input != "words" or schema.parser == AT_SPACES,
        "it was trained on spaCy's words, which the folder cannot find. Train it again, or leave --format out",
    )
    if isinstance(matcher.featurizer, JoinedTexts):
        return own
    return PreTrainedTokenizerFast(  # a model's own tokenizer class would choose the inputs by that model
        tokenizer_object=copy.deepcopy(own.backend_tokenizer),
        model_max_length=matcher.encoder.capacity,
        model_input_names=["input_ids", "attention_mask", *(["token_type_ids"] * matcher.encoder.reads_segments)],
        split_special_tokens=True,
        **own.special_tokens_map,
    )


def _with_threshold(model: Any, matcher: Any, task: Task) -> Any:
    """Return a model whose likelier label is the run's, by moving a binary task's threshold into the last bias."""
    if not (shift := _threshold_logit(task)):
        return model
    model = copy.deepcopy(model)
    _, last = output_layer(model)
    require(last.bias is not None, "its last layer has no bias, which would hold the threshold")
    last.bias.data[(getattr(matcher, "order", None) or [-1])[-1]] -= shift
    return model


def _threshold_logit(task: Task) -> float:
    return float(torch.tensor(task.decision_threshold, dtype=torch.float64).logit(1e-12)) if task.positive else 0.0


@torch.inference_mode()
def _difference(predictor: Predictor, folder: Path) -> float:
    from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

    matcher: Any = predictor.matcher
    longest = matcher.schema.max_words // 2  # the folder does not cut a text at `max_words`
    pairs = [(" ".join(a.split()[:longest]), " ".join(b.split()[:longest])) for a, b in TEXT_PAIRS]
    first, second = map(list, zip(*pairs, strict=True))
    tokenizer, options = AutoTokenizer.from_pretrained(folder), {"padding": True, "truncation": True}
    if predictor.backend.embeds:
        inputs = tokenizer(matcher.featurizer.prepared(first + second), return_tensors="pt", **options)
        pieces = AutoModel.from_pretrained(folder, use_kernels=False)(**inputs).last_hidden_state
        found = matcher.encoder.pooled(pieces, inputs)[:, : matcher.encoder.width]
        return _gap(F.normalize(found), torch.from_numpy(predictor.encode(first + second)))
    model = AutoModelForSequenceClassification.from_pretrained(folder, use_kernels=False)
    logits = model(**tokenizer(first, second, return_tensors="pt", **options)).logits
    expected = torch.from_numpy(predictor.probabilities(pairs, symmetric=False)[0])
    if logits.shape[1] == 1:
        is_probability = isinstance(predictor.task, Ranking | Classification)
        logits = F.pad(logits, (1, 0)) if is_probability else matcher.schema.task.logits(logits[:, 0])
    logits = logits[:, getattr(matcher, "order", None) or slice(None)].clone()
    logits[:, -1] += _threshold_logit(predictor.task)
    return _gap(logits.softmax(1), expected)


def _gap(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).abs().max())
