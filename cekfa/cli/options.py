"""The options that commands share, and what they open.

def status(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    with open_graph(db, graph) as opened:
        show(opened.status(), as_json, _print_status)
"""

import sys
from typing import Annotated

import typer

import cekfa
from cekfa.cli.output import printable
from cekfa.cli.progress import terminal_progress
from cekfa.core.errors import CekfaError

Db = Annotated[
    str | None,
    typer.Option(
        "--db", metavar="URL", help="PostgreSQL URL. Default: CEKFA_DATABASE_URL, or the local server."
    ),
]
GraphName = Annotated[
    str | None, typer.Option("--graph", metavar="NAME", help="The graph. Default: CEKFA_GRAPH, or 'default'.")
]
Device = Annotated[
    str | None,
    typer.Option("--device", metavar="NAME", help="cpu, cuda or cuda:N. Default: a GPU if there is one."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def open_graph(db: str | None, graph: str | None = None) -> "cekfa.Graph":
    return cekfa.open(db, graph, terminal_progress())


def confirm(question: str, yes: bool) -> bool:
    """Returns only if the user agrees. With nobody to ask, only --yes agrees."""
    if yes:
        return True
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if not answer:
        raise CekfaError("Nothing was changed. Pass --yes to go ahead without being asked.")
    if answer.strip().lower() not in ("y", "yes"):
        raise CekfaError("Nothing was changed.")
    return True
