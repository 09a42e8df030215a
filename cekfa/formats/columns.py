"""The `--columns` option: what the user typed, and which columns it means in a given table."""

from collections.abc import Sequence
from dataclasses import dataclass

from cekfa.core.errors import InputError, UsageError
from cekfa.formats.names import PHRASES, ROLES, Positions, count_phrases, find_roles, plain_name, role_named

_SKIP = ("_", "-", "")
EXAMPLES = (
    "It takes each column's role in order, with _ to skip one (relation,head,tail), or the header's names "
    "for the head, relation and tail (source,description,target)."
)


class UnclearError(InputError):
    """A file's columns are unclear. A command that has no --columns gives advice of its own."""

    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(problem, advice)
        self.problem, self.advice = problem, advice

    def __str__(self) -> str:
        return f"{self.problem}. {self.advice}"


def show_columns(cells: Sequence[str]) -> str:
    shown = [repr(cell if len(cell) <= 40 else cell[:37] + "...") for cell in cells[:25]]
    return ", ".join(shown + ["..."] * (len(cells) > len(shown)))


@dataclass(frozen=True)
class Columns:
    """One of the two readings of the option, or both when its words could be roles or a header's names."""

    words: tuple[str, ...]
    in_order: Positions | None
    by_name: tuple[tuple[str, str], ...]  # a role, and a column's name or number

    @classmethod
    def parse(cls, option: str | Sequence[str]) -> "Columns":
        words = tuple(word.strip() for word in (option.split(",") if isinstance(option, str) else option))
        in_order = None if any("=" in word for word in words) else _in_order(words)
        by_name = _by_name(words, in_order)
        if not in_order and not by_name:
            raise UsageError(
                f"--columns {','.join(words)} does not give one head, one relation and a tail. {EXAMPLES}"
            )
        return cls(words, in_order, by_name)

    def __str__(self) -> str:
        return ",".join(self.words)

    def match_header(self, header: Sequence[str]) -> Positions | None:
        """The positions, if this row has every name that was asked for."""
        indexes = [_index(name, header) for _, name in self.by_name]
        found = [index for index in indexes if index is not None]
        if not found or (len(found) < len(indexes) and self.in_order):
            return None
        positions = _gather(self.by_name, indexes, len(header))
        if positions is None:
            return None
        reordered = tuple(role for role, _ in self.by_name[:3]) != PHRASES
        if self.in_order and reordered and len(self.words) == len(header):
            return self.in_order
        used = {index for indexes in positions.values() for index in indexes}
        others = find_roles(["" if index in used else name for index, name in enumerate(header)])
        return {role: others[role] for role in others if role not in PHRASES} | positions

    def match_width(self, width: int) -> Positions | None:
        """The positions, if the option gives them without names and they fit a row of this width."""
        if self.in_order:
            return self.in_order if len(self.words) <= width else None
        return _gather(self.by_name, [None] * len(self.by_name), width)


def _in_order(words: Sequence[str]) -> Positions | None:
    roles = [role_named(word) for word in words]
    positions = {
        role: tuple(index for index, named in enumerate(roles) if named == role)
        for role in ROLES
        if role in roles
    }
    if count_phrases(positions) < len(PHRASES):
        positions = find_roles(words)
    used = {index for indexes in positions.values() for index in indexes}
    all_used = all(index in used or word in _SKIP or word == "id" for index, word in enumerate(words))
    repeated = any(len(positions.get(role, ())) > 1 for role in ("head", "relation", "confidence"))
    return positions if count_phrases(positions) == len(PHRASES) and all_used and not repeated else None


def _by_name(words: Sequence[str], in_order: Positions | None) -> tuple[tuple[str, str], ...]:
    pairs: list[tuple[str | None, str]]
    if any(word in _SKIP for word in words):
        return ()
    if in_order:
        roles = {index: role for role, indexes in in_order.items() for index in indexes}
        pairs = [(roles.get(index), word) for index, word in enumerate(words)]
    elif any("=" in word for word in words):
        pairs = [(role_named(word.partition("=")[0]), word.split("=", 1)[-1].strip()) for word in words]
    else:
        pairs = [*zip(PHRASES, words, strict=False), *((role_named(word), word) for word in words[3:])]
    known = tuple((role, name) for role, name in pairs if role and name)
    roles_given = [role for role, _ in known]
    complete = roles_given.count("head") == roles_given.count("relation") == 1 and "tail" in roles_given
    return known if complete and len({name for _, name in known}) == len(words) else ()


def _index(name: str, header: Sequence[str]) -> int | None:
    if name.isdecimal() and not all(cell.isdecimal() or not cell for cell in header):
        return None  # a number is a name only in the header that pandas writes
    if name in header:
        return header.index(name)
    wanted = plain_name(name)
    return next((index for index, cell in enumerate(header) if wanted and plain_name(cell) == wanted), None)


def _gather(pairs: Sequence[tuple[str, str]], indexes: Sequence[int | None], width: int) -> Positions | None:
    """A name that the header lacks may be a column's number, counted from 1."""
    positions: Positions = {}
    for (role, name), index in zip(pairs, indexes, strict=True):
        if index is None:
            if not (name.isdecimal() and 1 <= int(name) <= width):
                return None
            index = int(name) - 1
        positions[role] = (*positions.get(role, ()), index)
    return positions
