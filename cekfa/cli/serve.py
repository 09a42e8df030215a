"""`cekfa serve`."""

import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from cekfa.cli.options import Db, GraphName, Json, open_graph
from cekfa.cli.output import notice, print_line, show
from cekfa.core.errors import CekfaError
from cekfa.web.access import Access

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Anywhere but loopback needs a token.")
    ] = Access.host,
    port: Annotated[int, typer.Option(metavar="N", help="The port. 0 takes a free one.")] = Access.port,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="SECRET",
            envvar="CEKFA_TOKEN",
            show_envvar=False,
            help="What clients must present. Default: CEKFA_TOKEN, which other users cannot see.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which clients reach the server. May be repeated."),
    ] = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Run the HTTP API and the review page.

    Prints the address once the model is loaded. A graph with no model trains one first.
    """
    access = Access(host=host, port=port, token=token, allowed_hosts=tuple(allow_host or ()))
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise CekfaError(
            "`cekfa serve` needs FastAPI and uvicorn. In cekfa's folder, run: pip install '.[serve]'"
        )

    from cekfa.web import server

    def announce(url: str) -> None:
        notice("The review page is at this address, and /openapi.json describes the API. Ctrl-C stops.")
        show({"url": url}, as_json, lambda _: print_line(url))
        sys.stdout.flush()

    with open_graph(db, graph) as opened:
        server.serve(opened, access, announce)
