"""Your own pairs: read them from a file, from a folder of splits, or from data in memory."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pairzoo import PairDataModule, Row, UserError
from pairzoo.data.negatives import NegativeSampler, Sampling
from pairzoo.data.overlap import hashes, without
from pairzoo.errors import require, require_share
from pairzoo.io import task_guess
from pairzoo.io.columns import ColumnChoice, NoLabels, described
from pairzoo.io.formats import is_castor, memory_table, open_table
from pairzoo.io.labels import LabelChoice, by_twitter_votes, check_split, refuse_strays
from pairzoo.io.rows import column_cells, refuse_heavy_loss, table_rows, to_split
from pairzoo.io.split_files import data_files, split_files, split_of
from pairzoo.io.table import Table
from pairzoo.output.console import note, silenced
from pairzoo.records import Split
from pairzoo.tasks import Ranking, Task
from pairzoo.tasks.labels import normalised

_Rows = dict[str, list[Row]]
"""The rows of each split."""

_Names = dict[str, str]
"""The name of the column for each role."""


class _Content(NamedTuple):
    task: Task
    given: dict[str, Split]


class OwnFiles(PairDataModule):
    """This data module reads a user's own pairs, and detects their format, columns and task.

    A validation or test split that the source lacks is held out of the training pairs.
    """

    def __init__(
        self,
        source: Any,
        columns: str | list[str] | dict[str, str] | None = None,
        task: task_guess.Kind | None = None,
        positive: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        labels: str | dict[Any, str | float | None] = "",
        max_dropped: float = 0.1,
        sample_negatives: int = 0,
        negative_sampling: Sampling = "random",
        split_rules: Literal[1, 2] = 2,
        **kwargs: Any,
    ) -> None:
        """Store the options. The source is not read until it is needed.

        Args:
            source: A path, a DataFrame, a Dataset or a list of dicts. It can also be a dict of those by split.
            columns: The column for each role, as in a=premise,b=hypothesis,label=gold. A column can be given by name or
                by number, and a=title+body joins two. The other roles are group, id and negative. Roles that are not
                given are detected. End with `...` if rows may differ in their number of fields.
            task: The kind of task, which by default is guessed from the labels.
            positive: The positive one of two labels, which F1 counts. In ranking, it marks a right candidate, and
                with more than two grades it is the lowest that is right.
            sheet: The sheet to read from a workbook, by name or by number.
            encoding: The encoding of a text file, which by default is detected.
            labels: Label cells to drop, rename or keep, as in NA=,y=yes,-1. `NA=` drops those rows, `y=yes` renames a
                label, and `-1` keeps one that would be dropped or refused. `*` stands for all other cells.
            max_dropped: The largest share of a file's rows that may lack a label or a text.
            sample_negatives: Read questions and their right answers, without labels, as a ranking task. Each question
                gets this many wrong answers from the other questions of its split.
            negative_sampling: Which wrong answers to sample: `random` ones, or the `nearest` by shared words.
            split_rules: The version of the rules for splits and ties. A run of release 0.1 has 1, and so keeps the
                pairs that it was scored on.
        """
        super().__init__(**kwargs)
        self.source = Path(source) if isinstance(source, str) else source
        require_share("data", max_dropped=max_dropped)
        self.choice, self.kind, self.positive = ColumnChoice.of(columns), task, positive
        self.labels, self.max_dropped = LabelChoice.of(labels), max_dropped
        self.sheet, self.encoding, self.has_protocol = sheet, encoding, split_rules == 1
        require(sample_negatives >= 0, f"--data.sample_negatives must be 0 or more, not {sample_negatives}.")
        if sample_negatives:
            require(
                task in (None, "ranking") and positive is None and not labels,
                "--data.sample_negatives makes its own ranking labels. Leave out --data.task, labels and positive.",
            )
            self.choice, self.kind = replace(self.choice, needs_label=False), "ranking"
        else:
            require(negative_sampling == "random", "--data.negative_sampling needs --data.sample_negatives N.")
        self.sample_negatives, self.negative_sampling = sample_negatives, negative_sampling
        stem = Path(self.source.name.removesuffix(".gz")).stem if isinstance(self.source, Path) else "in-memory"
        self.name = re.sub(r"[^\w.-]+", "-", stem)[:100]  # it becomes part of a folder's name

    @property
    def task(self) -> Task:  # type: ignore[override]
        """Return the task. The first call reads the source, because the task depends on its labels."""
        return self._content.task

    def read_split(self, name: str) -> Split:
        given = self._given
        return self._with_negatives(given[name] if name != "train" and name in given else self._held[name], name)

    def unsplit(self) -> Split | None:
        return self._whole if len(self._sources) == 1 else None

    def source_files(self) -> list[Path]:
        return [part for parts in self._sources.values() for part in parts if isinstance(part, Path)]

    def column(self, split: str, name: str) -> list[str]:
        is_own_file = split in self._given and not (self.folds and split == "test")
        with silenced():
            tables = self._tables(split if is_own_file else "train")
            cells = [cell for table in tables for cell in column_cells(table, self.choice.resolve(table), name)]
        return [cells[place] for place in self.split(split).places]

    @property
    def sampling_caveat(self) -> str:  # type: ignore[override]
        """Return the caveat for scores on sampled candidates, or "" if none are sampled."""
        text = (
            f"Sampled candidates: each question is scored against up to {self.sample_negatives:,} "
            f"{self.negative_sampling} wrong answer(s) from its own split, and not against all answers."
        )
        return text if self.sample_negatives else ""

    def _with_negatives(self, split: Split, name: str) -> Split:
        return self._sampler.added_to(split, name) if self.sample_negatives else split

    @cached_property
    def _sampler(self) -> NegativeSampler:
        known = (pair for split in self._content.given.values() for pair in split.pairs)
        return NegativeSampler(known, self.sample_negatives, self.negative_sampling)

    @cached_property
    def _whole(self) -> Split:
        return self._with_negatives(self._content.given["train"], "only")

    @cached_property
    def _folded(self) -> dict[str, Split]:
        """Return the splits of a fold. Wrong answers are sampled again within each, so that none is shared."""
        splits = super()._folded
        for name, split in splits.items() if self.sample_negatives else ():
            splits[name] = self._with_negatives(
                split.part((n for n, pair in enumerate(split.pairs) if pair.label), split.dropped), name
            )
        return splits

    @cached_property
    def _held(self) -> dict[str, Split]:
        """Return the splits that are held out of the training pairs, and what remains as `train`."""
        return self.held_out(self._given["train"], [name for name in self.split_names if name not in self._given])

    @cached_property
    def _given(self) -> dict[str, Split]:
        """Return the splits that the source provides. A pair that several have stays only in test, or else in dev."""
        given = dict(self._content.given)
        if self.has_protocol:
            return given
        for later, name in [("test", "dev"), ("test", "train"), ("dev", "train")]:
            if later in given and name in given and given[name].pairs:
                task = self.task if name == "dev" else None
                given[name] = without(given[name], hashes(given[later].pairs), f"also in {later}", task)
                if name == "dev" and not given[name].pairs:
                    note("Every validation pair is a test pair, so a validation split is held out of train.")
                    del given[name]
        return given

    @cached_property
    def _sources(self) -> dict[str, list[Any]]:
        """Return the files or in-memory tables of each split that the source provides."""
        source = self.source
        if isinstance(source, Mapping):
            splits = {split_of(str(name)) or "": [part] for name, part in source.items()}
            require(
                "train" in splits and "" not in splits and len(splits) == len(source),
                f"Name the splits train, dev and test, not {', '.join(map(str, source))}.",
            )
            return splits
        if not isinstance(source, Path) or not source.is_dir() or is_castor(source):
            return {"train": [source]}
        found, files = split_files(source), data_files(source)
        if not found and len(files) == 1:
            return {"train": files}
        require(
            "train" in found,
            f"{source} has no file with `train` in its name. It holds: "
            f"{', '.join(path.name for path in files[:20]) or 'no data files'}. Rename one, or name one file.",
        )
        if unused := [path.name for path in files if not any(path in paths for paths in found.values())]:
            note(f"{source}: not reading {', '.join(unused[:20])}, which no split is named in.")
        return dict(found)

    @cached_property
    def _content(self) -> _Content:
        """Read the source, and return the task and the splits that it provides."""
        rows, names = self._all_rows()
        if self.sample_negatives:
            for split, part in self.labels.applied(rows).items():
                refuse_heavy_loss(part, names[split], self.max_dropped)
                _check_groups(part)
            task: Task = Ranking(trec_ties=self.has_protocol)
            note(self.sampling_caveat)
        else:
            task, rows = self._checked_task(self.labels.applied(rows), names)
        given = {split: to_split(part, task, bounded=False) for split, part in rows.items()}
        if "test" in given and not given["test"].pairs:
            note("The test file has no labelled pair, so a test split is held out of train.")
            del given["test"]
        note(f"Task: {task.described()}.{'' if self.kind else ' --data.task overrides that.'}")
        return _Content(task, given)

    def _all_rows(self) -> tuple[_Rows, dict[str, _Names]]:
        """Return the rows and the column names of each split, without a test split that has no label column."""
        rows, names = {}, {}
        rows["train"], names["train"] = self._rows("train")
        source = self.source if isinstance(self.source, Path) else "The data"
        require(bool(rows["train"]), f"{source} has no rows. Add some.")
        for split in [name for name in self._sources if name != "train"]:
            try:
                rows[split], names[split] = self._rows(split)
            except NoLabels as error:
                if split != "test":
                    raise
                note(f"{error}\nTaking the test file to be unlabelled, and holding a test split out of train.")
        return rows, names

    @property
    def text_columns(self) -> dict[str, str] | None:
        detected = {role: name for name, role in (self.choice.first or {}).items() if role in ("a", "b")}
        return detected if detected and self.choice.given.keys().isdisjoint("ab") else None

    def _tables(self, split: str) -> Iterator[Table]:
        for part in self._sources[split]:
            if isinstance(part, str | Path):
                yield open_table(Path(part), self.choice, self.encoding, self.sheet)
            else:
                yield memory_table(part, f"The {split} data")

    def _rows(self, split: str) -> tuple[list[Row], _Names]:
        """Return the rows of a split, and the name of the column for each role."""
        rows: list[Row] = []
        for table in self._tables(split):
            columns = self.choice.resolve(table)
            note(f"{table.source}: columns {described(table, columns)}")
            if self.sample_negatives:
                self._refuse_labels(table)
                rows += (row._replace(label="1") for row in table_rows(table, columns))
            else:
                rows += map(by_twitter_votes, table_rows(table, columns))
        return rows, {role: table.columns[place] for role, place in columns.items()}

    def _refuse_labels(self, table: Table) -> None:
        """Raise a `UserError` if a table has labels or wrong answers, which sampling would take for right answers."""
        with suppress(NoLabels):
            columns = replace(self.choice, needs_label=True).resolve(table)
            role = "label" if "label" in columns else "negative"
            raise UserError(
                f"{table.source} has the {role} column {table.columns[columns[role]]!r}, so it needs no "
                f"--data.sample_negatives. To ignore it and take every row as right, add --data.columns {role}="
            )

    def _checked_task(self, rows: _Rows, names: dict[str, _Names]) -> tuple[Task, _Rows]:
        """Return what `_task` does, unless too many rows are lost or a label is in doubt."""
        for split, part in rows.items():
            if split != "test" or not all(row.dropped for row in part):  # a test file may be unlabelled
                refuse_heavy_loss(part, names[split], self.max_dropped)
        refuse_strays(rows["train"], self.labels)
        task, rows = self._task(rows, names["train"])
        for split, part in rows.items():
            check_split(split, part, task, self.labels)
        return task, rows

    def _task(self, rows: _Rows, names: _Names) -> tuple[Task, _Rows]:
        """Return the task and the rows of each split. For ranking, the rows' labels are converted to "0" and "1"."""
        kind = self.kind or task_guess.guess_kind(rows["train"], names["a"], names.get("label", ""))
        if not self.kind:
            task_guess.refuse_unclear(kind, rows["train"], names.get("label", ""))
        if kind == "similarity":
            require(self.positive is None, "--data.positive is for two labels, but the task is similarity.")
            return task_guess.similarity(rows["train"]), rows
        if kind == "classification":
            return task_guess.classification(rows["train"], self.positive), rows
        binary = task_guess.right_or_wrong(rows["train"], self.positive)
        for part in rows.values():
            _check_groups(part)
        return Ranking(trec_ties=self.has_protocol), {
            split: [row._replace(label=binary(normalised(row.label))) for row in part] for split, part in rows.items()
        }


def _check_groups(rows: list[Row]) -> None:
    questions: dict[str, str] = {}
    for row in (row for row in rows if row.group and row.a.strip() and not row.dropped):
        require(
            questions.setdefault(row.group or "", normalised(row.a)) == normalised(row.a),
            f"{row.where}: the group {row.group!r} has a second question, but ranking takes a group as one "
            "question. Leave that column out with --data.columns group=",
        )
