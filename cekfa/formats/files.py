"""Chooses the reader for one file."""

from cekfa.core.rows import Table
from cekfa.formats.columns import Columns
from cekfa.formats.json_text import recognise_json
from cekfa.formats.listings import read_listing, recognise_listing
from cekfa.formats.nested import read_json
from cekfa.formats.tables import read_table
from cekfa.formats.text import Text

FORMATS = ("tsv", "csv", "reverb", "stanford", "ollie", "openie", "clausie", "allennlp", "json", "jsonl")


def read_file(text: Text, format: str | None = None, columns: Columns | None = None) -> Table:
    if not text.start.strip():
        raise text.error("the file is empty. Check the step that wrote it.")
    if format in (None, "json") and (found := recognise_json(text)):
        return read_json(text, found, columns)
    if format in ("json", "jsonl"):
        return read_json(text, format, columns)
    if not columns and format in (None, "ollie", "openie", "clausie"):
        found = recognise_listing(text.sample)
        if found and (format is None or (format == "clausie") == (found == "clausie")):
            return read_listing(text, format or found)
        if format == "clausie":
            raise text.error("this has no rows as ClausIE prints them. Leave --format out, or use --columns.")
    return read_table(text, format, columns)
