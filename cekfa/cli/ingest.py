"""`ingest` and `ingests`."""

from pathlib import Path
from typing import Annotated

import typer

from cekfa.cli.options import Db, GraphName, Json, Yes, confirm, open_graph
from cekfa.cli.output import notice, print_fields, print_line, print_table, show
from cekfa.core.errors import InputError, NotFoundError
from cekfa.core.facts import FileSummary, Ingest, IngestSummary, Undone

_SHOWN_FILES = 5
_SHOWN_TEXT = 80

app = typer.Typer()
ingests = typer.Typer(no_args_is_help=True)
app.add_typer(ingests, name="ingests", help="List what was loaded, or take a load out again.")


@app.command()
def ingest(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files, benchmark folders, or - for standard input."),
    ],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Such as tsv, csv, jsonl or reverb. Default: told from the content."
        ),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="What each column holds, such as relation,head,tail."),
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The files' text encoding.")] = "utf-8",
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the format, the first facts and the counts; change nothing."),
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Load nothing if any row is bad.")] = False,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="X", help="Leave out rows whose confidence is below this.")
    ] = None,
    skip_pronouns: Annotated[
        bool, typer.Option("--skip-pronouns", help="Leave out rows whose head or tail is a pronoun.")
    ] = False,
    rejected: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every rejected row here, with its line and reason."),
    ] = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Load triples from files or a benchmark folder."""
    with open_graph(db, graph) as opened:
        summary = opened.ingest(
            paths,
            format=format,
            columns=columns,
            encoding=encoding,
            dry_run=dry_run,
            strict=strict,
            min_confidence=min_confidence,
            skip_pronouns=skip_pronouns,
            rejected=rejected,
        )
    show(summary, as_json, _print_summary)
    _advise(summary, rejected)
    if summary.ingest_id is None and summary.rows == summary.rejected > 0 == summary.skipped:
        raise InputError("Every row was rejected, so nothing was loaded. Check --format and --columns.")


@ingests.command("list")
def list_ingests(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    """List the graph's ingests, oldest first."""
    with open_graph(db, graph) as opened:
        show(opened.ingests.list(), as_json, _print_ingests)


@ingests.command()
def undo(
    ingest_id: Annotated[int, typer.Argument(metavar="ID", help="From `cekfa ingests list`.")],
    yes: Yes = False,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Take an ingest out. A fact stays if anything else supports it."""
    with open_graph(db, graph) as opened:
        chosen = next((entry for entry in opened.ingests.list() if entry.ingest_id == ingest_id), None)
        if chosen is None:
            raise NotFoundError(f"Graph {opened.name!r} has no ingest {ingest_id}. See `cekfa ingests list`.")
        confirm(f"Undo ingest {ingest_id} ({_name_files(chosen)}; rows: {chosen.rows:,})?", yes)
        show(opened.ingests.undo(ingest_id), as_json, _print_undone)


def _print_summary(summary: IngestSummary) -> None:
    read = [file for file in summary.files if file.split == "train"]
    for file in read[:_SHOWN_FILES]:
        _print_file(file)
    if len(read) > _SHOWN_FILES:
        print_line(f"More files: {len(read) - _SHOWN_FILES:,}.")
    skipped = f" ({summary.skipped:,} left out on request)" if summary.skipped else ""
    print_line(
        f"Rows: {summary.rows:,} = {summary.added:,} added + {summary.duplicates:,} duplicates"
        f" + {summary.rejected:,} rejected{skipped}."
    )
    if summary.valid or summary.test:
        print_line(f"Held out, for evaluation: {summary.valid:,} validation and {summary.test:,} test rows.")
    if summary.withheld:
        print_line(f"Facts that stay out because a review rejected them: {summary.withheld:,}.")
    if summary.pronoun_share:
        share = f"{summary.pronoun_share:.0%}" if summary.pronoun_share >= 0.01 else "Under 1%"
        print_line(f"{share} of the rows have a pronoun as head. --skip-pronouns leaves such rows out.")
    if summary.dry_run:
        print_line("This was a dry run: nothing was changed.")
    elif summary.ingest_id is None:
        print_line("Nothing was new, so nothing was recorded.")
    else:
        print_line(f"Recorded as ingest {summary.ingest_id}.")


def _print_file(file: FileSummary) -> None:
    if file.first_facts:
        rows = ([_shorten(phrase) for phrase in fact] for fact in file.first_facts)
        print_table(("head", "relation", "tail"), rows, title=f"{file.file}, read as {file.format}, begins:")
    else:
        print_line(f"{file.file}, read as {file.format}, holds no facts.")
    print_line()


def _advise(summary: IngestSummary, rejected: Path | None) -> None:
    for row in summary.first_rejected:
        notice(f"Rejected {row.file}, line {row.line}: {row.reason}: {_shorten(row.text)}")
    if rejected:
        notice(f"Wrote the rejected rows to {rejected}.")
    elif more := summary.rejected - summary.skipped - len(summary.first_rejected):
        notice(f"And {more:,} more. --rejected FILE writes them all.")
    for file in summary.files:
        if file.suggested_columns:
            undo_first = f"run `cekfa ingests undo {summary.ingest_id}`, and " if summary.ingest_id else ""
            notice(
                f"{file.file}: another column looks more like the relations. "
                f"If so, {undo_first}load it with --columns {file.suggested_columns}"
            )


def _print_ingests(entries: list[Ingest]) -> None:
    print_table(
        ("id", "when", "rows", "added", "duplicates", "rejected", "files"),
        (
            (
                entry.ingest_id,
                entry.ingested_at,
                entry.rows,
                entry.added,
                entry.duplicates,
                entry.rejected,
                _name_files(entry),
            )
            for entry in entries
        ),
    )


def _print_undone(undone: Undone) -> None:
    print_line(f"Undid ingest {undone.ingest_id}.")
    print_fields(
        {
            "Facts removed": f"{undone.facts_removed:,}",
            "Sources removed": f"{undone.sources_removed:,}",
            "Phrases removed": f"{undone.phrases_removed:,}",
        }
    )


def _name_files(entry: Ingest) -> str:
    more = len(entry.files) - _SHOWN_FILES
    return ", ".join(entry.files[:_SHOWN_FILES]) + (f" and {more:,} more" if more > 0 else "")


def _shorten(text: str) -> str:
    return text if len(text) <= _SHOWN_TEXT else f"{text[: _SHOWN_TEXT - 3]}..."
