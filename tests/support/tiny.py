"""Encoders, matchers and data small enough to train in a moment."""

import csv
import inspect
import json
import random
import shutil
import string

import numpy as np
import torch

from pairzoo import Predictor, Schema, catalog, recipes
from pairzoo.inference.predictor import Origin
from pairzoo.inference.torch_backend import TorchBackend
from pairzoo.tasks import Classification
from pairzoo.testing import INVENTORY, WORDS
from pairzoo.text.words import WordSplitter

# A recipe that only names another encoder would repeat its matcher's tests, since they swap the encoder out.
MATCHERS = [name for name in catalog.matchers() if not recipes.only_changes_encoder(name)]
KINDS = ("classification", "similarity", "ranking")
THREE_WAY = Classification(("a", "b", "c"))

_NOUNS = "dog cat man woman child river city bread stone window garden".split()
_VERBS = "eats sees builds likes finds".split()


def bert(folder):
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS[:-2], *letters, *(f"##{x}" for x in letters)]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(vocabulary), initializer_range=0.2, **sizes)).save_pretrained(folder)
    return str(folder)


def classifier(folder, bert, labels, **config):
    from transformers import AutoTokenizer, BertForSequenceClassification

    torch.manual_seed(0)
    id2label = dict(enumerate(labels))
    BertForSequenceClassification.from_pretrained(bert, id2label=id2label, **config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(bert).save_pretrained(folder)
    return str(folder)


def embedder(folder, bert, pooling=None, more_modules=(), longest=12):
    """With the files that sentence-transformers writes."""
    folder = shutil.copytree(bert, folder)
    kinds = {"": "Transformer", "1_Pooling": "Pooling", **{f"2_{kind}": kind for kind in more_modules}}
    modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in kinds.items()]
    (folder / "1_Pooling").mkdir()
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling or {"pooling_mode": "mean"}))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": longest}))
    return str(folder)


def vectors(path, width=16):
    table = np.random.default_rng(0).normal(0, 0.5, (len(WORDS) - 1, width))
    lines = (" ".join([word, *(f"{x:.4f}" for x in row)]) for word, row in zip(WORDS[:-1], table, strict=True))
    path.write_text("\n".join(lines))
    return str(path)


def options(name, bert, vectors):
    """What makes the named matcher small, whichever of these options it has."""
    parameters = inspect.signature(catalog.matcher_class(name)).parameters
    is_static = "encoder" in parameters and parameters["encoder"].default == "spacy"
    small = {"encoder": vectors if is_static else bert, "hidden": 16, "classifier": 32}
    return {key: value for key, value in small.items() if key in parameters}


def matcher(name, task=THREE_WAY, max_words=100, preset="small", inventory=INVENTORY, **given):
    recipe = recipes.options(name, "", preset).items()
    chosen = {key.removeprefix("model."): value for key, value in recipe if key.startswith("model.")} | given
    torch.manual_seed(0)
    return catalog.matcher_class(name)(Schema(task, inventory, max_words), **chosen).eval()


def encoder(name, saved=False, transformer_input="text"):
    from pairzoo.models.encoders.transformer import TransformerEncoder

    schema = Schema(THREE_WAY, INVENTORY, 100, "none", name if saved else None, transformer_input)
    return TransformerEncoder(name, schema)


def pairs_in(path):
    with path.open(newline="") as file:
        return [tuple(row[:2]) for row in csv.reader(file)][1:]


def conllu(path, texts):
    """Made-up parses: each word hangs under the one at half its place, and its length gives its tag."""
    lines = []
    for text in dict.fromkeys(texts):
        rows = (f"{n}\t{x}\t_\tT{len(x)}\t_\t_\t{n // 2}\tr{n % 3}\t_\t_" for n, x in enumerate(text.split(), 1))
        lines += [f"# text = {text}", *rows, ""]
    path.write_text("\n".join(lines))
    return str(path)


def pair_file(path, kind, questions=30):
    """Word overlap gives the label away."""
    chance = random.Random(0)
    header = {"similarity": ["sentence1", "sentence2", "score"], "ranking": ["question", "answer", "label"]}
    rows = [header.get(kind, ["sentence1", "sentence2", "label"])]
    for number in range(questions):
        (one, two, *others), (verb, other_verb) = chance.sample(_NOUNS, 4), chance.sample(_VERBS, 2)
        a = f"The {one} {verb} the {two} {number}"
        for b, is_like in [
            (f"A {one} {verb} the {two} {number}", 1),
            (f"Some {other_verb.join(others)} {-number}x", 0),
        ]:
            labels = {"similarity": 1 + 3 * is_like + number / questions, "ranking": is_like}
            rows.append([a, b, labels.get(kind, "same" if is_like else "different")])
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def predictor(name, bert, vectors):
    """An untrained predictor whose parser finds no syntax, so that no pipeline is copied. Its inventory has tags."""
    model = matcher(name, **options(name, bert, vectors))
    model.schema = Schema(model.schema.task, model.schema.inventory, 100, "none")
    parser = WordSplitter("none")
    return Predictor(TorchBackend(model), parser, Origin(name))
