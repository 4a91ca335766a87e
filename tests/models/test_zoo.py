"""Every matcher is enrolled here by existing."""

import itertools
import re

import pytest
import torch
import yaml
from torch import nn
from transformers import AutoModel

import pairzoo
from pairzoo import Matcher, MatcherOutput, catalog, recipes
from pairzoo.analysis.published import published_figure
from pairzoo.models.encoders import MINILM, word_encoder
from pairzoo.testing import batch_of, check_matcher, random_pairs

from support import ROOT, tiny

every_matcher = pytest.mark.parametrize("name", tiny.MATCHERS)


@every_matcher
def test_it_passes_check_matcher(name, tiny_bert, tiny_vectors):
    check_matcher(name, **tiny.options(name, tiny_bert, tiny_vectors))


@pytest.mark.parametrize(
    ("name", "kind"),
    sorted({*zip(tiny.MATCHERS, itertools.cycle(tiny.KINDS)), *itertools.product(["isg", "mpwim"], tiny.KINDS)}),
)
def test_it_trains_and_its_stored_run_repeats_its_answers(name, kind, pair_files, tiny_bert, tiny_vectors):
    """`check_matcher` has tried every matcher on every task, so the tasks take turns here."""
    options = {"model": tiny.options(name, tiny_bert, tiny_vectors), "trainer.max_epochs": 1}
    run = pairzoo.train(name, pair_files[kind], options=options)
    assert run.record.task.kind == kind
    assert pairzoo.evaluate(run).predictions == [
        {key: x if key == "label" else pytest.approx(x, abs=1e-5) for key, x in row.items() if key != "id"}
        for row in run.predictions()
    ]


@every_matcher
def test_its_initial_weights_leave_a_pretrained_encoder_as_it_is(name, tiny_bert):
    options = tiny.options(name, tiny_bert, tiny_bert)
    if "encoder" not in options:
        pytest.skip("it has no encoder")
    weights = tiny.matcher(name, **options).encoder.model.base_model.encoder.state_dict()
    torch.testing.assert_close(weights, AutoModel.from_pretrained(tiny_bert).encoder.state_dict())


@every_matcher
def test_it_trains_under_bfloat16(name, tiny_bert, tiny_vectors):
    model = tiny.matcher(name, **tiny.options(name, tiny_bert, tiny_vectors))
    batch = batch_of(model, random_pairs([(5, 7), (9, 3), (1, 1)]), "abc")
    exact = model(batch).probabilities
    with torch.autocast("cpu", torch.bfloat16):
        output = model(batch)
        loss = sum(model.losses(output, batch).values())
    loss.backward()
    torch.testing.assert_close(output.probabilities, exact, atol=0.05, rtol=0)
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


@pytest.mark.parametrize("words", [1, 4])
def test_mpwims_skips_have_the_right_gradients_under_bfloat16_when_the_second_text_is_short(words, tiny_vectors):
    model = tiny.matcher("mpwim-seq", encoder=tiny_vectors, hidden=16)
    batch, gradients = batch_of(model, random_pairs([(7, words)] * 4), "abca"), []
    for is_mixed in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_mixed):
            loss = sum(model.losses(model(batch), batch).values())
        gradients.append(torch.autograd.grad(loss, [skip.weight for skip in model.cnn.skips.values()]))
    for exact, mixed in zip(*gradients, strict=True):
        assert (mixed - exact).norm() < 0.5 * exact.norm()


def test_the_recipes_name_real_options(cli):
    """Each value is checked once. Only the options under `model.` differ from one matcher to the next."""
    checked = set()
    for name, preset in itertools.product(catalog.matchers(), recipes.PRESETS):
        for data in ["probe", *data_with_recipes(name)]:
            options = recipes.options(name, data, preset).items()
            values = {(key.startswith("model.") and name, key, repr(value)) for key, value in options}
            if values - checked:
                printed = cli("train", "--model", name, "--data", data, "--preset", preset, "--print_config").out
                assert f"preset: {preset}" in printed
                checked |= values


@pytest.mark.parametrize("preset", recipes.PRESETS)
@pytest.mark.parametrize("encoder", ["", "-bert-large", "-roberta-base", "-roberta-large"])
def test_isg_and_its_control_differ_in_the_graph_alone(encoder, preset):
    isg, control = (recipes.options(name + encoder, "scitail", preset) for name in ("isg", "cross-encoder"))
    assert control.items() <= isg.items()
    assert all(key.startswith("model.") for key in isg.keys() - control.keys())
    assert encoder[1:] in control["model.encoder"]


@pytest.mark.parametrize("data", ["sick", "sts2014", "wikiqa", "trecqa", "pit2015", "twitter", "quora", "snli"])
@pytest.mark.parametrize("encoder", ["spacy", MINILM])
def test_over_the_same_inputs_isg_and_mpwim_train_the_same_parts_on_the_same_pairs(encoder, data):
    shared = ["trainer.max_epochs", "data.ranking_negatives"]
    if encoder == MINILM:
        shared += ["optimizer.encoder_lr", "optimizer.freeze_word_pieces", "optimizer.encoder_dropout"]
    isg, mpwim = (recipes.options(name, data, "small", encoder) for name in ("isg", "mpwim"))
    assert [isg.get(key) for key in shared] == [mpwim.get(key) for key in shared]


@pytest.mark.parametrize(
    ("words", "epochs"),
    [
        (["--model", "isg"], 1),
        (["--model", "isg", "--model.encoder", "spacy"], 3),
        (["--model", "isg", "--model.encoder", "spacy", "--trainer.max_epochs", "7"], 7),
        (["--model", "mpwim"], 3),
        (["--model", "mpwim", "--model.encoder", MINILM], 1),
        (["--model", "mpwim", "--model.encoder", MINILM, "--preset", "paper"], 15),
    ],
)
def test_the_kind_of_encoder_chooses_a_recipes_section(cli, words, epochs):
    printed = cli("train", "--data", "snli", *words, "--print_config").out
    assert yaml.safe_load(printed)["trainer"]["max_epochs"] == epochs


@pytest.mark.parametrize(
    ("name", "figure"),
    [("isg-bert-large", 0.919), ("cross-encoder-roberta-large", 0.915), ("isg-roberta-base", None)],
)
def test_a_recipe_for_another_encoder_has_that_encoders_published_figure_or_none(name, figure):
    encoder = recipes.options(name, "scitail", "paper")["model.encoder"]
    assert published_figure(name, "scitail", "accuracy", encoder) == figure


def test_the_matchers_page_lists_every_recipe():
    listed = set(re.findall(r"^\| `([\w-]+)`", (ROOT / "docs/matchers.md").read_text(), re.MULTILINE))
    assert {path.stem for path in (ROOT / "experiments/recipes").glob("*.yaml")} <= listed


@pytest.mark.parametrize(("name", "crossed"), [("mpwim", "tiny_bert"), ("isg", "tiny_vectors")])
def test_each_architecture_takes_the_others_encoder(name, crossed, request):
    check_matcher(name, encoder=request.getfixturevalue(crossed), hidden=16)


@pytest.mark.parametrize("diagonal", [True, False])
def test_isgs_paper_form_passes_check_matcher(diagonal, tiny_bert):
    check_matcher(catalog.matcher_class("isg"), encoder=tiny_bert, loops=True, readout="flatten", diagonal=diagonal)


class Sound(Matcher):
    def __init__(self, schema, encoder):
        super().__init__(schema)
        self.encoder = word_encoder(encoder, schema)
        self.output = nn.Sequential(
            nn.Linear(self.encoder.pair_width, 64), nn.ReLU(), nn.Linear(64, schema.task.outputs)
        )

    def forward(self, batch):
        return MatcherOutput({"match": self.output(self.encoder(batch).pair)})


class LeaksPadding(Sound):
    def forward(self, batch):
        encoded = self.encoder(batch)
        return MatcherOutput({"match": self.output(encoded.pair + encoded.a.mean(1).repeat(1, 4))})


class HasDeadParameter(Sound):
    def __init__(self, schema, encoder):
        super().__init__(schema, encoder)
        self.forgotten = nn.Linear(2, 2)


class HasUnsavedTensor(Sound):
    def __init__(self, schema, encoder):
        super().__init__(schema, encoder)
        self.shift = torch.randn(self.encoder.pair_width)

    def forward(self, batch):
        return MatcherOutput({"match": self.output(self.encoder(batch).pair + self.shift)})


class HasWrongShape(Sound):
    def forward(self, batch):
        return MatcherOutput({"match": self.output(self.encoder(batch).pair)[:, :2]})


class IgnoresItsInput(Sound):
    def forward(self, batch):
        return MatcherOutput({"match": self.output(torch.ones_like(self.encoder(batch).pair))})


@pytest.mark.parametrize(
    ("faulty", "complaint"),
    [
        (LeaksPadding, "differently alone and in a batch"),
        (HasDeadParameter, "no gradient reaches forgotten.bias, forgotten.weight"),
        (HasUnsavedTensor, "once saved and loaded"),
        (HasWrongShape, "must have the shape"),
        (IgnoresItsInput, "does not fit"),
    ],
)
def test_check_matcher_catches(faulty, complaint, tiny_vectors):
    check_matcher(Sound, encoder=tiny_vectors)
    with pytest.raises(AssertionError, match=complaint):
        check_matcher(faulty, encoder=tiny_vectors)


def data_with_recipes(name):
    files = (ROOT / f"experiments/recipes/{ancestor}.yaml" for ancestor in recipes.lineage(name))
    return sorted(
        {data for file in files if file.exists() for data in yaml.safe_load(file.read_text()).get("on_data", {})}
    )
