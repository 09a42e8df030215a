"""Refusing arguments that make no sense, before any work starts."""

from typing import TYPE_CHECKING

from cekfa.core.answers import Query
from cekfa.core.errors import NotFoundError, UsageError
from cekfa.core.models import MAX_TOP
from cekfa.core.phrases import MAX_PHRASE_LENGTH, tidy

if TYPE_CHECKING:
    from cekfa.core.snapshot import Snapshot


def checked_phrase(text: str, role: str) -> str:
    from cekfa.formats.checks import unstorable_fault

    if not isinstance(text, str):
        raise UsageError(f"The {role} must be text, not {type(text).__name__}.")
    if len(text.strip()) > MAX_PHRASE_LENGTH:
        raise UsageError(f"The {role} is longer than the limit of {MAX_PHRASE_LENGTH:,} characters.")
    if fault := unstorable_fault(text):
        raise UsageError(f"The {role} {fault}. Give it as UTF-8 text.")
    if not (phrase := tidy(text)):
        raise UsageError(f"The {role} is empty. Give a phrase.")
    return phrase


def checked_query(head: str | None, relation: str, tail: str | None) -> Query:
    if tail is None and head is not None:
        return Query(checked_phrase(head, "head"), checked_phrase(relation, "relation"), "tail")
    if head is None and tail is not None:
        return Query(checked_phrase(tail, "tail"), checked_phrase(relation, "relation"), "head")
    raise UsageError("Give either a head (--head) to rank tails, or a tail (--tail) to rank heads.")


def check_top(top: int) -> None:
    if not (isinstance(top, int) and 1 <= top <= MAX_TOP):
        raise UsageError(f"--top must be a whole number from 1 to {MAX_TOP:,}, not {top}.")


def check_has_facts(snapshot: "Snapshot") -> None:
    if not len(snapshot.facts):
        raise NotFoundError("This graph has no facts. Load some with `cekfa ingest FILE`.")
