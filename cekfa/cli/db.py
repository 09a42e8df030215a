"""`cekfa db`: the server, the schema and backups."""

from pathlib import Path
from typing import Annotated

import typer

from cekfa.cli.options import Db, Json, Yes, confirm, open_graph
from cekfa.cli.output import print_line, show
from cekfa.core.operations import Backup

app = typer.Typer()
commands = typer.Typer(
    help="Start, stop, upgrade and back up the database. These act on all of its graphs.",
    no_args_is_help=True,
)
app.add_typer(commands, name="db")

# Accepted, so that a script can pass the same options to every command.
AnyGraph = Annotated[str | None, typer.Option("--graph", hidden=True)]


@commands.command()
def url(db: Db = None, graph: AnyGraph = None, as_json: Json = False) -> None:
    """Print a URL for psql and other clients.

    Starts the local server if need be: psql "$(cekfa db url)". A password is never printed.
    """
    with open_graph(db, graph) as opened:
        show({"url": opened.db.url()}, as_json, lambda result: print_line(result["url"]))


@commands.command()
def start(db: Db = None, graph: AnyGraph = None, as_json: Json = False) -> None:
    """Start the local server. Any command that needs it does so too."""
    with open_graph(db, graph) as opened:
        show({"url": opened.db.start()}, as_json, lambda result: print_line(f"Running at {result['url']}"))


@commands.command()
def stop(db: Db = None, graph: AnyGraph = None, as_json: Json = False) -> None:
    """Stop the local server. Its data stays."""
    with open_graph(db, graph) as opened:
        stopped = opened.db.stop()
    message = "Stopped the local server." if stopped else "The local server is not running."
    show({"stopped": stopped}, as_json, lambda _: print_line(message))


@commands.command()
def upgrade(db: Db = None, graph: AnyGraph = None, as_json: Json = False) -> None:
    """Bring the schema up to this release of cekfa."""
    with open_graph(db, graph) as opened:
        result = opened.db.upgrade()
    state = "was already" if result.previous == result.current else "is now"
    show(
        result, as_json, lambda _: print_line(f"The schema {state} up to date, at revision {result.current}.")
    )


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The pg_dump archive to write.")],
    yes: Yes = False,
    db: Db = None,
    graph: AnyGraph = None,
    as_json: Json = False,
) -> None:
    """Write every graph, with its models, to one file."""
    overwrite = file.is_file() and confirm(f"{file} exists. Replace it?", yes)
    with open_graph(db, graph) as opened:
        result = opened.db.backup(file, overwrite=overwrite)
    size = f"{result.size / 1e6:,.1f} MB"
    show(result, as_json, lambda _: print_line(f"Wrote {_graphs(result)} to {file} ({size})."))


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `cekfa db backup`.")],
    yes: Yes = False,
    db: Db = None,
    graph: AnyGraph = None,
    as_json: Json = False,
) -> None:
    """Replace every graph with those of a backup.

    Asks first if the database holds any graph. A restore that fails changes nothing.
    """

    def may_delete(graphs: list[str]) -> bool:
        return confirm(
            f"Restoring deletes every graph now in the database ({', '.join(graphs)}). Go on?", yes
        )

    with open_graph(db, graph) as opened:
        result = opened.db.restore(file, overwrite=may_delete)
    show(result, as_json, lambda _: print_line(f"Restored {_graphs(result)} from {file}."))


def _graphs(result: Backup) -> str:
    if not result.graphs:
        return "a database with no graphs"
    return f"the graph{'s' if len(result.graphs) > 1 else ''} {', '.join(result.graphs)}"
