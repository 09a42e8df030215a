"""Deciding which of a file's rows are loaded, and keeping count of the rest."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from cekfa.core.facts import FileSummary, RejectedRow, Triple
from cekfa.core.phrases import PRONOUNS, is_pronoun
from cekfa.core.progress import Advance
from cekfa.core.rows import Rejection, Row, Table
from cekfa.formats.hints import likelier_columns

_FIRST_FACTS = 3
_FIRST_REJECTED = 10
_ROWS_FOR_A_HINT = 1000
_ROWS_IN_A_STEP = 1000
_LONGEST_PRONOUN = max(map(len, PRONOUNS))


@dataclass
class Screen:
    min_confidence: float | None
    skip_pronouns: bool
    hint_columns: bool
    spool: IO[str] | None  # a scratch file, if every rejected row is wanted

    passed: dict[str, int] = field(default_factory=lambda: {"train": 0, "valid": 0, "test": 0})
    bad: int = 0
    skipped: int = 0
    pronoun_heads: int = 0
    without_confidence: int = 0
    files: list[FileSummary] = field(default_factory=list)
    first_bad: list[RejectedRow] = field(default_factory=list)

    def sift(self, table: Table, advance: Advance) -> Iterator[Row]:
        """The rows to load. Held-out rows are never filtered, since that would change a benchmark."""
        sample: list[Row] = []
        is_training = table.split == "train"
        is_filtered = is_training and (self.skip_pronouns or self.min_confidence is not None)
        for count, row in enumerate(table.rows, 1):
            if not count % _ROWS_IN_A_STEP:
                advance(_ROWS_IN_A_STEP)
            if isinstance(row, Rejection):
                self.bad += 1
                if len(self.first_bad) < _FIRST_REJECTED:
                    self.first_bad.append(RejectedRow(table.file, *row))
                self._record(table, row)
                continue
            if len(sample) < _ROWS_FOR_A_HINT:
                sample.append(Row(*row[:4]))
            if is_filtered and (reason := self._reason_to_skip(row)):
                self.skipped += 1
                self._record(table, Rejection(row.line, reason, "\t".join(row[1:4])))
                continue
            self.passed[table.split] += 1
            if is_training and _is_pronoun(row.head):
                self.pronoun_heads += 1
            yield row
        first_facts = tuple(Triple(row.head, row.relation, row.tail) for row in sample[:_FIRST_FACTS])
        wants_hint = self.hint_columns and is_training and table.format in ("tsv", "csv")
        hint = likelier_columns(sample) if wants_hint else None
        self.files.append(FileSummary(table.file, table.format, table.split, first_facts, hint))

    def rejected_rows(self) -> Iterator[list[object]]:
        """The file, line, reason and text of every row that was not loaded."""
        if self.spool:
            self.spool.seek(0)
            yield from map(json.loads, self.spool)

    def _reason_to_skip(self, row: Row) -> str | None:
        if self.skip_pronouns and _is_pronoun(row.head):
            return "the head is a pronoun"
        if self.skip_pronouns and _is_pronoun(row.tail):
            return "the tail is a pronoun"
        if self.min_confidence is not None:
            if row.confidence is None:
                self.without_confidence += 1
            elif row.confidence < self.min_confidence:
                return f"the confidence {row.confidence} is below {self.min_confidence}"
        return None

    def _record(self, table: Table, rejection: Rejection) -> None:
        if self.spool:
            print(json.dumps([table.file, *rejection]), file=self.spool)


def _is_pronoun(phrase: str) -> bool:
    return len(phrase) <= _LONGEST_PRONOUN and is_pronoun(phrase)
