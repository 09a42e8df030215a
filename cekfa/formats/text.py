"""A file, gzip file or standard input as text, read once and in bounded pieces."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from cekfa.core.errors import InputError, UsageError
from cekfa.formats.checks import storable
from cekfa.formats.limits import MAX_LINE_LENGTH, SAMPLE_SIZE

Source = str | os.PathLike[str]

_CHUNK = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"


class Text:
    """`start` and `sample` show the beginning without using it up. Lines of every system end in a newline."""

    def __init__(self, name: str, stream: TextIO) -> None:
        self.name = name
        self._stream = stream
        self.start = self._read(MAX_LINE_LENGTH + 1).removeprefix("\ufeff")
        *self.sample, rest = self.start.split("\n", SAMPLE_SIZE)
        if len(self.sample) < SAMPLE_SIZE and (len(self.start) < MAX_LINE_LENGTH or not self.sample):
            self.sample.append(rest)

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}" if line else f"{self.name}: {problem}")

    def chunks(self) -> Iterator[str]:
        yield self.start
        while chunk := self._read(_CHUNK):
            yield chunk

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered from 1, without their line ends."""
        return enumerate(chain.from_iterable(self._batches()), 1)

    def _batches(self) -> Iterator[list[str]]:
        done, rest = 0, ""
        for chunk in self.chunks():
            # Files that were joined end to end keep their byte-order marks.
            lines = (rest + chunk).replace("\n\ufeff", "\n").split("\n")
            if len(lines[0]) > MAX_LINE_LENGTH:
                raise self.too_long(done + 1)
            rest = lines.pop()
            done += len(lines)
            yield lines
        if rest:
            yield [rest]

    def too_long(self, line: int) -> InputError:
        return self.error(
            f"longer than the limit of {MAX_LINE_LENGTH:,} characters. Put each fact on a line of its own.",
            line,
        )

    def _read(self, size: int) -> str:
        try:
            return self._stream.read(size)
        except UnicodeError as error:
            raise self.error(
                f"this is not {self._stream.encoding} text{_near(error)}. Name its encoding with --encoding "
                "(such as cp1252 or utf-16), or save a spreadsheet as CSV."
            ) from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error(f"the gzip data is damaged or cut short ({error}). Copy it again.") from error
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}.") from error


def _near(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f" (near {error.object[max(error.start - 15, 0) : error.end + 15]!r})"


@contextmanager
def open_text(source: Source, encoding: str) -> Iterator[Text]:
    """`-` is standard input, which is left open."""
    name = "stdin" if source == "-" else storable(os.fspath(source))
    with ExitStack() as stack:
        try:
            binary: Any = sys.stdin.buffer if source == "-" else stack.enter_context(Path(source).open("rb"))
            if not hasattr(binary, "peek"):
                binary = io.BufferedReader(binary)
                stack.callback(binary.detach)
            if binary.peek(2).startswith(_GZIP_MAGIC):
                binary = stack.enter_context(gzip.GzipFile(fileobj=binary, mode="rb"))
            stream = io.TextIOWrapper(binary, encoding=encoding)
        except OSError as error:
            raise InputError(f"{name}: cannot be opened: {error.strerror}. Check the path.") from error
        except LookupError as error:
            raise UsageError(f"--encoding {encoding} is unknown. Try utf-8, cp1252 or utf-16.") from error
        stack.callback(stream.detach)
        yield Text(name, stream)
