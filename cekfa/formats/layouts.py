"""What each column of a table holds: the extractors' own layouts, and plain tables with no header."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cekfa.formats.checks import is_missing_number, parse_number
from cekfa.formats.names import PHRASES, Positions, plain_name

Cells = list[str]
Sample = Sequence[Cells]  # rows of one width

_OPENIE_OPENING = re.compile(r"^(?:\w*Argument|Relation|Context)\(")
_OPENIE_CLOSING = re.compile(r",List\([^A-Z;]*\)\)(?:; |$)")
_OPTION = re.compile(r"^(?:None|Some\((.*)\))$")
_ALLENNLP_PART = re.compile(r"<(arg1|rel|arg2)>(.*?)(?:</\1>|$)")
_FILE_OR_URL = re.compile(r"https?://\S+|\S*\w\.[A-Za-z]\w{1,4}|(?i:doc|file|source|chunk)\w*[-_ ]?\d+")


@dataclass(frozen=True)
class Layout:
    format: str
    width: int
    positions: Positions
    unwrap: Callable[[Cells], Cells] | None = None  # removes an extractor's markup; positions then apply


def _at(**indexes: int) -> Positions:
    return {role: (index,) for role, index in indexes.items()}


def _most(tests: Iterable[object]) -> bool:
    results = [bool(test) for test in tests]
    return any(results) and 2 * sum(results) >= len(results)


def _numbers(sample: Sample, *indexes: int) -> bool:
    return _most(all(parse_number(cells[index]) is not None for index in indexes) for cells in sample)


def openie_text(cell: str) -> str:
    """The words of `SimpleArgument(words,List([0, 5))); TemporalArgument(...)`."""
    return " ".join(_OPENIE_OPENING.sub("", part) for part in _OPENIE_CLOSING.split(cell.strip()) if part)


def _unwrap_openie(cells: Cells) -> Cells:
    return [cells[0], *map(openie_text, cells[1:5]), *cells[5:]]


def _unwrap_allennlp(cells: Cells) -> Cells:
    parts = _ALLENNLP_PART.findall(cells[1])
    phrases = (
        " ".join(text.strip() for tag, text in parts if tag == name) for name in ("arg1", "rel", "arg2")
    )
    return [*phrases, cells[0], *cells[2:]]


def _ollie(width: int, positions: Positions) -> Layout:
    """The enabler and the attribution are printed as Scala options: `None` or `Some(text)`."""

    def unwrap(cells: Cells) -> Cells:
        return [
            _OPTION.sub(r"\1", cell.strip()) if index in positions["context"] else cell
            for index, cell in enumerate(cells)
        ]

    return Layout("ollie", width, positions, unwrap)


_REVERB = _at(document=0, head=2, relation=3, tail=4, confidence=11, sentence=12)
_REVERB_RELEASE = _at(head=1, relation=2, tail=3, confidence=8, document=9)
_OPENIE = _at(confidence=0, context=1, head=2, relation=3, tail=4, sentence=5)
_ALLENNLP = _at(head=0, relation=1, tail=2, sentence=3, confidence=4)
_STANFORD = _at(confidence=0, head=1, relation=2, tail=3)
_OLLIE = _STANFORD | _at(sentence=6) | {"context": (4, 5)}

# Each layout, with the test that a sample of its width must pass to be recognised without --format.
_EXTRACTORS: list[tuple[Layout, Callable[[Sample], bool]]] = [
    *(
        (Layout("reverb", width, _REVERB), lambda sample: _numbers(sample, *range(5, 12)))
        for width in (18, 17, 15)
    ),
    (Layout("reverb", 10, _REVERB_RELEASE), lambda sample: _numbers(sample, 0, 7, 8) and _has_words(sample)),
    (
        Layout("openie", 6, _OPENIE, _unwrap_openie),
        lambda sample: _most(cells[3].startswith("Relation(") for cells in sample),
    ),
    (
        Layout("allennlp", 3, _ALLENNLP, _unwrap_allennlp),
        lambda sample: _most("<arg1>" in cells[1] and "<rel>" in cells[1] for cells in sample),
    ),
    (
        _ollie(9, _OLLIE),
        lambda sample: _most(
            re.match(r"None$|Some\(", cells[4]) and "{arg1}" in cells[7] for cells in sample
        ),
    ),
    (
        Layout("stanford", 4, _STANFORD),
        lambda sample: _holds_confidences(sample, 0) and not _holds_fractions(sample, 3),
    ),
]
EXTRACTOR_FORMATS = frozenset(layout.format for layout, _ in _EXTRACTORS)


def extractor_layout(sample: Sample, format: str | None) -> Layout | None:
    """With a format, its layout of the sample's width. Without, the one that the sample's content shows."""
    for layout, fits in _EXTRACTORS:
        if layout.width == len(sample[0]) and (layout.format == format if format else fits(sample)):
            return layout
    return None


def header_layout(names: Cells, positions: Positions, plain: str) -> Layout:
    contexts = {plain_name(names[index]) for index in positions.get("context", ())}
    return _ollie(len(names), positions) if "enabler" in contexts else Layout(plain, len(names), positions)


def plain_positions(sample: Sample) -> Positions | None:
    """Three phrases, perhaps after row numbers, if the content shows what each further column is."""
    width = len(sample[0])
    first = int(width > len(PHRASES) and counts_rows(sample))
    positions = _at(head=first, relation=first + 1, tail=first + 2)
    if width > len(PHRASES) and (_numbers(sample, first + 1) or _holds_fractions(sample, first)):
        return None
    for index in range(first + len(PHRASES), width):
        if not any(cells[index] for cells in sample):
            continue
        role = _extra_role(sample, index, first)
        if role is None or role in positions:
            return None
        positions[role] = (index,)
    return positions


def counts_rows(sample: Sample) -> bool:
    """Whether the first column numbers the rows."""
    numbers = [int(cells[0]) for cells in sample if re.fullmatch(r"[0-9]{1,18}", cells[0])]
    rising = all(before < after for before, after in pairwise(numbers))
    return len(numbers) == len(sample) and rising and numbers[0] <= 1


def _extra_role(sample: Sample, index: int, first: int) -> str | None:
    if _holds_confidences(sample, index):
        return "confidence"
    filled = [cells for cells in sample if cells[index]]
    if _most(_FILE_OR_URL.fullmatch(cells[index]) for cells in filled):
        return "document"
    if _most(_is_sentence(cells[index], cells[first], cells[first + 2]) for cells in filled):
        return "sentence"
    return None


def _is_sentence(cell: str, head: str, tail: str) -> bool:
    quotes_fact = head.casefold() in cell.casefold() and tail.casefold() in cell.casefold()
    return cell.count(" ") >= 2 and len(cell) > len(head) and (quotes_fact or cell.endswith((".", "!", "?")))


def _has_words(sample: Sample) -> bool:
    return not any(_numbers(sample, index) for index in (2, 5))


def _holds_confidences(sample: Sample, index: int) -> bool:
    """Whole numbers other than 0 and 1 could as well be years, counts or ids."""
    flags = all(cells[index] in ("0", "1") for cells in sample) and not (index == 0 and counts_rows(sample))
    return flags or _holds_fractions(sample, index)


def _holds_fractions(sample: Sample, index: int) -> bool:
    cells = [row[index] for row in sample if not is_missing_number(row[index])]
    numbers = [cell for cell in cells if parse_number(cell) is not None]
    return 2 * len(numbers) >= len(cells) and any(not cell.isdecimal() for cell in numbers)
