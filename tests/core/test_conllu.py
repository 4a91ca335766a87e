import pytest

from pairzoo import Run, UserError
from pairzoo.text.conllu import ConlluParser
from pairzoo.text.parse import Parse

from support import written


def conllu(*rows):
    return "".join((row if row.startswith("#") else row.replace(" ", "\t")) + "\n" for row in rows)


GRAPH = conllu(
    "# text = Mary wants to sleep",
    "1 Mary _ PROPN NNP _ 2 nsubj 2:ARG1|4:ARG1 ner=S-PERSON",
    "2 wants _ VERB VBZ _ 0 root 0:root ner=O",
    "3 to _ PART TO _ 4 mark _ _",
    "4 sleep _ VERB VB _ 2 xcomp 2:ARG2 _",
)


def read(content, text, arcs="auto"):
    parser = ConlluParser(written("parses.conllu", content), arcs)
    parse = Parse.unpack(parser.parse([text])[0])
    names = parser.inventory
    return (
        [
            f"{w}/{names.tags[t]}/{names.entities[e]}"
            for w, t, e in zip(parse.words, parse.tags, parse.entities, strict=True)
        ],
        {(parse.words[h], parse.words[d], names.relations[r]) for h, d, r in parse.arcs},
    )


def test_deps_gives_a_graph_and_head_a_tree():
    words, graph = read(GRAPH, "Mary wants to sleep")
    assert words == ["Mary/NNP/PERSON", "wants/VBZ/", "to/TO/", "sleep/VB/"]
    assert graph == {("wants", "Mary", "ARG1"), ("sleep", "Mary", "ARG1"), ("wants", "sleep", "ARG2")}
    _, tree = read(GRAPH, "Mary wants to sleep", "tree")
    assert tree == {("wants", "Mary", "nsubj"), ("sleep", "to", "mark"), ("wants", "sleep", "xcomp")}


def test_a_text_is_found_by_its_letters_across_sentences_escapes_and_fused_tokens():
    content = conllu(
        "1 Va _ VERB _ _ 0 root _ _",
        "2-3 au _ _ _ _ _ _ _ _",
        "2 à _ ADP _ _ 1 case _ _",
        "3 le _ DET _ _ 1 det _ _",
        "",
        "1 -LRB- _ PUNCT _ _ 2 punct _ _",
        "2 vite _ ADV _ _ 0 root _ _",
    )
    words, arcs = read(content, "Va au (vite")
    assert words == ["Va/VERB/", "à/ADP/", "le/DET/", "(/PUNCT/", "vite/ADV/"]
    assert ("Va", "vite", "next-sentence") in arcs


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (GRAPH.replace("sleep", "eat"), "lacks 1 of the 1 texts, first:\n  Mary wants to sleep"),
        (GRAPH.replace("\tner=O", ""), "line 3: expected 10 tab-separated fields"),
        (GRAPH.replace("2:ARG2", "9:ARG2"), "line 5: the head '9'"),
        (GRAPH + GRAPH, "line 7: expected word 5"),
        ("", "holds no sentence"),
    ],
)
def test_a_fault_is_named(content, complaint):
    with pytest.raises(UserError, match=complaint):
        read(content, "Mary wants to sleep")


def test_the_written_sentences_come_back_as_graphs_that_isg_reads_and_a_treelstm_refuses(
    cli, tmp_path, pair_files, tiny_vectors
):
    data = pair_files["classification"]
    blocks = []
    for text in cli("data", data, "--sentences").out.splitlines():
        links = ["0:root", "1:a", *["1:a|2:b"] * 9]
        blocks.append(
            conllu(*(f"{n + 1} {w} _ X _ _ {min(n, 1)} dep {links[n]} _" for n, w in enumerate(text.split())))
        )
    parses = written("graphs.conllu", "\n".join(blocks))
    train = [
        "train",
        "--data",
        data,
        "--data.parses",
        parses,
        "--model.encoder",
        tiny_vectors,
        "--trainer.max_epochs",
        1,
    ]
    cli(*train, "--model", "isg", "--out", "run")
    record = Run(tmp_path / "run").metrics
    assert record["protocol"]["parser"].startswith("conllu-graph")
    assert record["statistics"]["test"]["density"] > 0
    assert "--data.arcs tree" in cli(*train, "--model", "treelstm", code=2).err
    cli(*train, "--model", "treelstm", "--data.arcs", "tree")
