"""`cekfa models`: the stored models of a graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cekfa.cli.options import Db, Device, GraphName, Json, Yes, confirm, open_graph
from cekfa.cli.output import print_line, print_table, show
from cekfa.core.errors import UsageError
from cekfa.core.models import StoredModel

app = typer.Typer()
commands = typer.Typer(help="List, switch, delete, export and import models.", no_args_is_help=True)
app.add_typer(commands, name="models")

ModelId = Annotated[int, typer.Argument(metavar="ID", help="From `cekfa models list`.", show_default=False)]


@commands.command("list")
def list_(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    """List the graph's models, with their held-out quality."""
    with open_graph(db, graph) as opened:
        show(opened.models.list(), as_json, _print_models)


@commands.command()
def use(
    model_id: ModelId, device: Device = None, db: Db = None, graph: GraphName = None, as_json: Json = False
) -> None:
    """Answer the stored queries with a model, then make it the active one."""
    with open_graph(db, graph) as opened:
        show(opened.models.use(model_id, device=device), as_json, _print_state)


@commands.command()
def delete(
    model_id: ModelId, yes: Yes = False, db: Db = None, graph: GraphName = None, as_json: Json = False
) -> None:
    """Delete a model that is not the active one."""
    with open_graph(db, graph) as opened:
        if not opened.models.get(model_id).active:  # the active one is refused, so there is nothing to ask
            confirm(f"Delete model {model_id} of graph {opened.name!r}?", yes)
        show(opened.models.delete(model_id), as_json, lambda _: print_line(f"Deleted model {model_id}."))


@commands.command()
def export(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID] FILE", help="Which model, and where to write it.", show_default=False),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="In place of FILE.")
    ] = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Write a model, by default the active one, to a file."""
    *ids, path = [*(arguments or ()), *([output] if output else ())] or [""]
    if not path or (path.isdecimal() and not output) or len(ids) > 1 or not all(id.isdecimal() for id in ids):
        raise UsageError(
            "Name the file to write, after the model's id if any: cekfa models export 3 model.cekfa"
        )
    with open_graph(db, graph) as opened:
        exported = opened.models.export(path, model_id=int(ids[0]) if ids else None)
    show(exported, as_json, lambda model: print_line(f"Wrote model {model.model_id} to {path}."))


@commands.command("import")
def import_(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A model file.", show_default=False)],
    no_activate: Annotated[bool, typer.Option("--no-activate", help="Keep the active model.")] = False,
    device: Device = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Store and activate a model from `models export` or `train --output`."""
    with open_graph(db, graph) as opened:
        show(opened.models.import_(path, activate=not no_activate, device=device), as_json, _print_state)


def _print_state(model: StoredModel) -> None:
    state = "now active" if model.active else f"stored. Activate it with `cekfa models use {model.model_id}`"
    print_line(f"Model {model.model_id} is {state}.")


def _print_models(models: Sequence[StoredModel]) -> None:
    if not models:
        print_line("This graph has no model yet. Run `cekfa train`.")
        return
    print_table(
        ("id", "active", "preset", "facts", "held-out MRR", "MB", "trained at"),
        (
            (
                model.model_id,
                model.active,
                model.preset,
                model.facts,
                model.metrics and model.metrics["mrr"],
                round(model.size / 1e6),
                model.trained_at,
            )
            for model in models
        ),
    )
