import gzip
import io
import tracemalloc

import pytest
from reading import FACTS, read, read_path, tabbed

from cekfa.core.errors import InputError, UsageError
from cekfa.formats import open_delivery
from cekfa.formats.limits import MAX_JSON_DEPTH, MAX_JSON_LENGTH, MAX_LINE_LENGTH

TSV = tabbed(FACTS)


class Endless(io.RawIOBase):
    """A stream that begins with `start` and repeats `piece` for ever."""

    def __init__(self, start, piece):
        self.waiting, self.piece, self.given = start, piece, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        self.waiting = self.waiting or self.piece * 4096
        size = min(len(buffer), len(self.waiting))
        buffer[:size], self.waiting = self.waiting[:size], self.waiting[size:]
        self.given += size
        return size


@pytest.fixture
def stdin(monkeypatch):
    def attach(binary):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(binary))
        return binary

    return attach


@pytest.mark.parametrize("content", [TSV.encode(), gzip.compress(TSV.encode())])
def test_files_and_standard_input_may_be_compressed(content, stdin):
    stream = stdin(io.BytesIO(content))
    assert read(content).facts == read_path("-").facts == FACTS
    assert not stream.closed


def test_a_compressed_file_that_is_cut_short_is_refused():
    with pytest.raises(InputError, match="cut short"):
        read(gzip.compress(TSV.encode())[:-5])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(TSV.encode(encoding))
    assert read(TSV.encode(encoding), encoding=encoding).facts == FACTS


def test_a_late_decoding_error_is_reported_too():
    with pytest.raises(InputError, match=r"caf\\xe9.*--encoding"):
        read((b"a\tb\t" + b"c" * 1000 + b"\n") * 3000 + b"a\tb\tcaf\xe9\n")


def test_what_cannot_be_opened_names_the_cause(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_path(tmp_path / "absent.tsv")
    with pytest.raises(InputError, match="empty"):
        read(" \n")
    with pytest.raises(UsageError, match="--encoding utf-9"):
        read(TSV, encoding="utf-9")


@pytest.mark.parametrize(("start", "line"), [(b"", 1), (TSV.encode(), 4), (b'["a","b","c"]\n' * 2, 3)])
def test_an_endless_line_is_refused_at_the_limit(stdin, start, line):
    stream = stdin(Endless(start, b"x"))
    with pytest.raises(InputError, match=f"line {line}: longer than the limit"):
        read_path("-")
    assert stream.given < 2 * MAX_LINE_LENGTH


def test_an_endless_document_is_refused_at_the_limit(stdin):
    stream = stdin(Endless(b'[["', b"xxxxxxxx"))
    with pytest.raises(InputError, match="JSON Lines"):
        read_path("-")
    assert stream.given < MAX_JSON_LENGTH + MAX_LINE_LENGTH


@pytest.mark.parametrize("format", [None, "jsonl"])
def test_json_may_be_nested_up_to_the_limit(format):
    def nested(depth):
        return "[" * depth + '"a", "b", "c"' + "]" * depth

    assert read(nested(MAX_JSON_DEPTH), format=format).facts == [("a", "b", "c")]
    for content in (nested(MAX_JSON_DEPTH + 1), "[" * 100_000, '{"a":' * 100_000):
        with pytest.raises(InputError, match="nested deeper"):
            read(content, format=format)


@pytest.mark.parametrize("line", ["a\tb\t{}\n", '"a","b","{}"\n', '["a","b","{}"]\n', "0.5: (a; b; {})\n"])
def test_line_based_files_stream(stdin, line):
    stdin(Endless(b"", line.format("c" * 1000).encode()))
    with open_delivery("-") as delivery:
        rows = delivery.tables[0].rows
        tracemalloc.start()
        for _ in range(30_000):
            row = next(rows)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert row.line == 30_000
    assert peak < 15_000_000
