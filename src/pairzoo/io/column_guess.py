"""Recognises the roles of the columns that the user did not name, first by the header and then by the cells."""

import re
from collections.abc import Collection, Sequence

from ..errors import UserError
from ..tasks.labels import TWITTER_VOTES, as_number
from .cells import gathered, halved, joined, two_texts
from .table import Table, cell_text

Columns = dict[str, int]
"""The column index of each role that a table has."""

USAGE = "as in --data.columns a=premise,b=hypothesis,label=gold"

# Names are compared by their `key`.
_STEMS = ("sentence", "sent", "text", "question", "string", "phrase", "title", "s", "q", "")
_QUESTIONS = ("question", "query")
TEXT_NAMES = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab") if stem + a != "1"),
    ("1string", "2string"),  # MRPC's "#1 String"
    ("premise", "hypothesis"),
    ("anchor", "positive"),
    ("text", "textpair"),
    ("textleft", "textright"),
    ("left", "right"),
    *(
        (question, answer)
        for question in _QUESTIONS
        for answer in "answer sentence candidate passage document response positive pos docs".split()
    ),
]
_LISTED = [
    form
    for name in "text sentence question query candidate answer passage document".split()
    for form in (name, f"{name}s".replace("ys", "ies"))
]
_LABELS = (
    "goldlabel label labels gold score similarity similarityscore sim relatedness relatednessscore "
    "entailmentjudgment isduplicate duplicate isparaphrase paraphrase quality relevance relevant class target"
).split()
_BY_NAME = {
    "group": ["group", "groupid", "qid", "questionid", "queryid", "idleft"],  # the last is MatchZoo's
    "id": ["id", "pairid", "idx", "index", "guid", "uid"],
}
_NEGATIVE = re.compile(r"(hard)?neg(ative)?(s|ctxs|passages)?\d*")
_ID = re.compile(r"(?i:(.*[\W_])?(id|idx|index|[gu]?uid|qid|pid|docid|docno))|.*[a-z]I[Dd]")
_ABOUT_THE_PAIR = "genre source domain topic category split fold language lang date year author annotator".split()
_LIST_OF_LABELS = re.compile(r"\[(true|false|[\d\s.,-])*\]", re.IGNORECASE)
_SIDE = re.compile(r"left|right|first|second|[12]|^[ab]|[ab]$")
_PARTS = ("title", "body", "description")
_TITLES = ("title", "subject", "headline")
_BODIES = ("body", "content", "contents", "abstract", "description")
LIST_NAMES = {*_LISTED, *_BODIES, *_TITLES}
"""The names that mark the header of a list of texts."""


def key(name: str) -> str:
    """Return a column's name in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def by_name(table: Table, found: Columns, roles: Collection[str]) -> Columns:
    """Add those of the `roles` that can be recognised from the header's names to those already `found`."""
    keys = [key(name) for name in table.columns]

    def free(names: Sequence[str]) -> list[int]:
        return [n for name in names if name in keys for n in table.unused(found.values()) if keys[n] == name]

    def places(role: str, name: str) -> list[int]:
        return ([found[role]] if keys[found[role]] == name else []) if role in found else free([name])

    if "a" not in found or "b" not in found:
        texts = [(a, b) for one, two in TEXT_NAMES for a in places("a", one) for b in places("b", two)]
        if len(texts) > 1:
            raise unclear(table, "more than two columns could hold the texts")
        found = found | dict(zip("ab", texts[0], strict=True)) if texts else found
    if "label" in roles and not found.keys() & {"label", "negative"} and (labels := free(_LABELS[:1]) or free(_LABELS)):
        if len(labels) > 1:
            raise unclear(table, f"the label could be {' or '.join(repr(table.columns[n]) for n in labels)}")
        found = found | {"label": labels[0]}
    for role, names in _BY_NAME.items():
        if role not in found and free(names):
            found = found | {role: free(names)[0]}
    wrong = [n for n in table.unused(found.values()) if _NEGATIVE.fullmatch(keys[n])]
    if wrong and not found.keys() & {"label", "negative"}:
        found = found | {"negative": gathered(table, wrong)}
    return found


def texts_by_content(table: Table, found: Columns) -> Columns:
    """Add the texts that are not `found` yet, if just as many of the other columns hold texts, or one holds both."""
    lacking = [role for role in "ab" if role not in found]
    texts = [n for n in table.unused(found.values()) if _are_texts(_sample(table, n))] if lacking else []
    if len(table.columns) == len(lacking) == 2 and not table.has_header:
        texts = [0, 1]
    if len(texts) == len(lacking):
        texts.sort(key=lambda place: key(table.columns[place]) not in _QUESTIONS)
        return found | dict(zip(lacking, texts, strict=True))
    if len(texts) == 1:
        cells = [row[texts[0]] for row in table.peek() if cell_text(row[texts[0]]).strip()]
        if 10 * sum(two_texts(cell) is not None for cell in cells) >= 9 * len(cells):
            return found | halved(table, texts[0])
    return found


def refuse_unread_parts(table: Table, found: Columns) -> None:
    """Raise a `UserError` if columns that were not chosen seem to hold more of the two texts, as `body1` does."""
    chosen = tuple(key(table.columns[found[role]]) for role in "ab")
    others = {n: key(table.columns[n]) for n in table.unused(found.values())}
    stems = [_SIDE.sub("", name) for name in others.values()]

    def is_part(place: int, name: str) -> bool:
        if any(name == text + part for text in ("", *chosen) for part in _PARTS):
            return any(_sample(table, place))
        is_twin = stems.count(_SIDE.sub("", name)) == 2 and not name.startswith(chosen)  # unlike `sentence1_parse`
        return is_twin and _are_texts(_sample(table, place))

    if parts := [repr(table.columns[place]) for place, name in others.items() if is_part(place, name)]:
        raise unclear(table, f"{' and '.join(parts)} could belong to the texts")


def possible_labels(table: Table, places: Sequence[int]) -> list[int]:
    """Return those of the columns that hold something other than ids, addresses and texts."""

    def could_be(name: str, cells: list[str]) -> bool:
        if not cells or _ID.fullmatch(name) or "://" in cells[0]:
            return False
        numbers = [number for cell in cells if (number := as_number(cell)) is not None]
        if _are_texts(cells):
            return 2 * len(set(cells)) <= len(cells) or len(cells) <= 3
        return not _are_ids(cells) or len(set(cells)) < len(cells) or numbers != sorted(numbers)

    return [n for n in places if could_be(table.columns[n], [cell for cell in _sample(table, n) if cell])]


def label_by_content(table: Table, places: Sequence[int]) -> int | None:
    """Return the only one of these columns that could be the label, unless it is named or looks like something else."""
    if len(places) > 1:  # in a short table, ids show only by never repeating
        samples = {place: _sample(table, place) for place in places}
        places = [n for n, cells in samples.items() if len(set(cells)) < len(cells) or _has_fraction(cells)]
    places = [place for place in places if key(table.columns[place]) not in _ABOUT_THE_PAIR]
    return places[0] if len(places) == 1 and not _are_ids(_sample(table, places[0])) else None


def list_text(table: Table) -> int | None:
    """Return the column of a list's texts, with their titles in front, or None if it is unclear."""
    keys = [key(name) for name in table.columns]
    texts = (
        [n for n, name in enumerate(keys) if name in _LISTED or len(keys) == 1]
        or [n for n, name in enumerate(keys) if name in _BODIES]
        or [n for n in range(len(keys)) if _are_texts(_sample(table, n))]
        or [n for n, name in enumerate(keys) if name in _TITLES]
    )
    titles = [n for n, name in enumerate(keys) if name in _TITLES and n not in texts]
    return joined(table, titles[:1] + texts) if len(texts) == 1 else None


def list_id(table: Table, text: int) -> int | None:
    """Return the column of a list's ids, or None if it has none."""
    others = table.unused([text])
    if not table.has_header:
        cells = _sample(table, 0)
        return 0 if 0 in others and len(set(cells)) == len(cells) and not _are_texts(cells) else None
    named = {key(table.columns[n]): n for n in others if _ID.fullmatch(table.columns[n])}
    unique = [n for n in named.values() if len(set(cells := _sample(table, n))) == len(cells)]
    return named.get(f"{key(table.columns[text])}id", named.get("id", next(iter(unique), None)))


def unclear(table: Table, problem: str) -> UserError:
    """Return the error that asks for `--data.columns`."""
    usage = USAGE if table.has_header else "by number, as in --data.columns a=1,b=2,label=3"
    remedy = f"Name them, {usage}. A plus sign joins columns into one text, as in a=title+body."
    return UserError(f"{problem}. {listing(table)}", remedy, table.source)


def listing(table: Table) -> str:
    """Return a sentence that lists a table's columns."""
    if table.has_header:
        return f"Its columns are {', '.join(repr(name[:40]) for name in table.own(table.columns)[:50])}."
    cells = (f"{n}: {cell_text(cell)[:30]!r}" for row in table.peek(1) for n, cell in enumerate(table.own(row)[:50], 1))
    return f"It has no header, and starts with {', '.join(cells)}."


def is_wordy(cell: str) -> bool:
    """Return whether a cell has several words. Chinese and Thai have no spaces, and take three bytes a character."""
    if " " in cell:
        return not (TWITTER_VOTES.fullmatch(cell) or _LIST_OF_LABELS.fullmatch(cell))
    return len(cell.encode(errors="replace")) > 2 * len(cell) > 8


def _sample(table: Table, place: int) -> list[str]:
    return [cell_text(row[place]).strip() for row in table.peek() if any(map(cell_text, table.own(row)))]


def _are_texts(cells: Sequence[str]) -> bool:
    """Return whether at least half of the cells have several words, unlike `4 / 5` and dates."""
    return 2 * sum(is_wordy(cell) and any(map(str.isalpha, cell)) for cell in cells) >= len(cells) > 0


def _has_fraction(cells: Sequence[str]) -> bool:
    return any((as_number(cell) or 0) % 1 or cell.endswith("%") or _is_ratio(cell) for cell in cells)


def _is_ratio(cell: str) -> bool:
    return cell.count("/") == 1 and None not in map(as_number, cell.split("/"))


def _are_ids(cells: Sequence[str]) -> bool:
    """Return whether a column looks like ids: it has no fractions, and never repeats or counts up past ten values."""
    numbers = [number for cell in cells if (number := as_number(cell)) is not None]
    counts_up = len(set(numbers)) > 10 and numbers == sorted(numbers)
    return (counts_up or len(set(cells)) == len(cells) > 3) and not _has_fraction(cells)
