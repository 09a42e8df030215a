"""What cluster files of every form share: a member, its checks, and the names of its columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cekfa.core.phrases import MAX_PHRASE_LENGTH
from cekfa.formats.checks import unstorable_fault
from cekfa.formats.names import plain_name
from cekfa.formats.text import Text

Member = tuple[str, str]  # a cluster's label, and a phrase in it

_PHRASE_NAMES = ("phrase", "alias", "mention", "name", "member")
_LABEL_NAMES = ("clusterid", "cluster", "group", "groupid", "label", "canonical", "entity", "id")
_FLAGS = ("true", "false", "t", "f", "yes", "no", "0", "1")  # a `canonical` column may only mark the phrase
ADVICE = "Give one cluster on each line, with tabs between its phrases, or a JSON list of lists."


def checked_members(text: Text, line: int, label: str, phrases: Iterable[object]) -> Iterator[Member]:
    for phrase in phrases:
        if not isinstance(phrase, str):
            raise text.error(f"a cluster holds something other than text. {ADVICE}", line)
        if fault := unstorable_fault(label + phrase):
            raise text.error(f"{fault}. Mend this line.", line)
        if len(phrase) > MAX_PHRASE_LENGTH:
            raise text.error(f"a phrase is longer than the limit of {MAX_PHRASE_LENGTH:,} characters.", line)
        if phrase.strip():
            yield label, phrase.strip()


class MemberColumns(NamedTuple):
    """The layout of a table with a row for each phrase."""

    label: int
    phrase: int
    canonical: int | None = None

    def members(self, text: Text, line: int, cells: Sequence[Any]) -> Iterator[Member]:
        """The canonical phrase comes first. A phrase with no label is in no cluster."""
        label = str(cells[self.label] or "").strip()
        canonical = None if self.canonical is None else cells[self.canonical]
        if not isinstance(canonical, str) or (self.canonical != self.label and canonical.lower() in _FLAGS):
            canonical = ""
        if label:
            yield from checked_members(text, line, label, [canonical, cells[self.phrase]])


def named_columns(header: Sequence[str]) -> MemberColumns | None:
    names = [plain_name(name) for name in header]
    label, phrase, canonical = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (_LABEL_NAMES, _PHRASE_NAMES, ["canonical"])
    )
    return None if label is None or phrase is None else MemberColumns(label, phrase, canonical)
