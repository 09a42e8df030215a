"""JSON and JSON Lines into values, within the limits. Numbers stay text, spelled as the file spells them."""

import json
import json.scanner
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cekfa.core.rows import Rejection
from cekfa.formats.checks import reject, unstorable_fault
from cekfa.formats.limits import MAX_JSON_DEPTH, MAX_JSON_LENGTH
from cekfa.formats.text import Text

_OPTIONS: dict[str, Any] = {
    "parse_float": str,
    "parse_int": str,
    "parse_constant": lambda name: None if name == "NaN" else name,
    "strict": False,
}
_OPENING = re.compile(
    r"""(?: \s | //.* | ```.* )*+                 # what people paste above it
        (?: [\[{] [\[{\s]*+                       # brackets, then
            (?: " | $ | [\]}] \s* (?: $ | [,\]}] ) # text, or nothing,
              | (?: -?[\d.]+ | null ) \s* [,\]] \s* ["\[{]
              | '[^'\t\n]*' \s* [:,] | \(['"] )   # or Python's spelling, to be told that it is not JSON
          | [\[{]{8} )""",
    re.VERBOSE,
)
_GAP = re.compile(r"(?:\s|```\w*)*+")


class _List(list[Any]):
    line: int


class _Object(dict[str, Any]):
    line: int


class _TooDeepError(Exception):
    pass


class _LocatingDecoder(json.JSONDecoder):
    """Gives each list and object its line, and stops at the limit on nesting."""

    parse_array: Callable[..., Any]
    parse_object: Callable[..., Any]

    def __init__(self, line: int) -> None:
        super().__init__(**_OPTIONS)
        self.line, self._offset, self._depth = line, 0, 0
        self.parse_array = self._locating(self.parse_array, _List)
        self.parse_object = self._locating(self.parse_object, _Object)
        # The scanner written in C would not call these two.
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def _locating(self, parse: Callable[..., Any], kind: type[_List | _Object]) -> Callable[..., Any]:
        def located(position: tuple[str, int], *arguments: Any) -> tuple[Any, int]:
            document, offset = position
            line = self.line = self.line + document.count("\n", self._offset, offset)
            self._offset = offset
            self._depth += 1
            if self._depth > MAX_JSON_DEPTH:
                raise _TooDeepError
            parsed, end = parse(position, *arguments)
            self._depth -= 1
            value = kind(parsed)
            value.line = line
            return value, end

        return located


def line_of(value: object, otherwise: int) -> int:
    return getattr(value, "line", otherwise)


def recognise_json(text: Text) -> str | None:
    lines = [line for line in text.sample if line.strip() and not line.startswith(("```", "//"))]
    if len(lines) > 1 and 2 * sum(map(_is_whole_value, lines)) >= len(lines):
        return "jsonl"
    if not _OPENING.match(text.start) or _is_tabbed(lines):
        return None
    if len(lines) > 1:
        return "jsonl" if _is_whole_value(lines[0]) else "json"
    return "jsonl" if text.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")) else "json"


def _is_tabbed(lines: Sequence[str]) -> bool:
    """A table whose first phrase only looks like JSON."""
    return 2 * sum(line.strip().count("\t") >= 2 for line in lines) > len(lines)


def _is_whole_value(line: str) -> bool:
    try:
        return isinstance(json.loads(line, **_OPTIONS), list | dict)
    except (ValueError, RecursionError):
        return False


def read_values(text: Text, format: str) -> Iterator[tuple[int, Any]]:
    """Each outermost value with its line. A broken line of JSON Lines comes as a Rejection."""
    try:
        yield from _lines(text) if format == "jsonl" else _document(text)
    except _TooDeepError:
        raise text.error(
            f"its JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels. Save a flat list of facts."
        ) from None


def _lines(text: Text) -> Iterator[tuple[int, Any | Rejection]]:
    quick = json.JSONDecoder(**_OPTIONS)
    for number, line in text.lines():
        if _GAP.fullmatch(line):
            continue
        could_be_deep = line.count("[") + line.count("{") > MAX_JSON_DEPTH
        try:
            value = (_LocatingDecoder(number) if could_be_deep else quick).decode(line)
        except json.JSONDecodeError as error:
            value = reject(number, unstorable_fault(line) or f"is not valid JSON ({error.msg})", line)
        yield number, value


def _document(text: Text) -> Iterator[tuple[int, Any]]:
    """Usually one value, but jq prints several in a row."""
    chunks, size = [], 0
    for chunk in text.chunks():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_JSON_LENGTH:
            raise text.error(
                f"larger than the limit of {MAX_JSON_LENGTH:,} characters for one JSON document. "
                "Save it as JSON Lines, which may be any size."
            )
    document = "".join(chunks)
    chunks.clear()
    decoder, offset = _LocatingDecoder(1), 0
    while (gap := _GAP.match(document, offset)) and gap.end() < len(document):
        try:
            value, offset = decoder.raw_decode(document, gap.end())
        except json.JSONDecodeError as error:
            near = document[max(error.pos - 20, 0) : error.pos + 20]
            raise text.error(
                f"not valid JSON near {near!r} ({error.msg}). JSON allows no comments, single quotes or "
                "comma after the last item; mend that, or check that the file is whole.",
                error.lineno,
            ) from None
        yield line_of(value, decoder.line), value
