"""`sql`, `export`, `status` and `graphs`."""

import io
import json
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from cekfa.cli.options import Db, GraphName, Json, Yes, confirm, open_graph
from cekfa.cli.output import local_time, notice, print_fields, print_json, print_line, print_table, show
from cekfa.core.errors import NotFoundError, UsageError
from cekfa.core.serialize import to_json
from cekfa.core.status import GraphSummary, Status

app = typer.Typer()
graphs = typer.Typer(no_args_is_help=True)
app.add_typer(graphs, name="graphs", help="List the database's graphs, or delete one.")


@app.command(context_settings={"ignore_unknown_options": True})  # a query may begin with `-- a comment`
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One statement, or - for standard input.")],
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Run one read-only query over the views in schema cekfa."""
    query = sys.stdin.read() if query == "-" else query
    with open_graph(db, graph) as opened:
        result = opened.sql(query)
    if graph and "graph" not in query.lower():
        notice("The views hold every graph. To read one, filter on their `graph` column.")
    if as_json:
        print_json([{column: _plain(value) for column, value in row.items()} for row in result])
    else:
        print_table(result.columns, ([_cell(value) for value in row] for row in result.rows))


@app.command()
def export(
    what: Annotated[
        str,
        typer.Argument(
            metavar="[facts|predictions]", help="What to write. Default: facts.", show_default=False
        ),
    ] = "facts",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="tsv, csv, jsonl or nt. Default: the file's ending, or tsv."),
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="X", help="Leave out predictions whose confidence is below this.")
    ] = None,
    snapshot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a snapshot for `train --snapshot` instead.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="The preset that the snapshot will be trained with.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings that the snapshot will be trained with.")
    ] = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Write facts or predictions to a file, or write a training snapshot."""
    output = None if output == Path("-") else output
    if snapshot and (what != "facts" or output or format or min_confidence is not None):
        raise UsageError("--snapshot FILE goes with --preset and --config only.")
    if not snapshot and (preset or config):
        raise UsageError("--preset and --config apply to --snapshot FILE.")
    if as_json and not (snapshot or output):
        raise UsageError("--json reports on a file written with --output. For JSON Lines use --format jsonl.")
    with open_graph(db, graph) as opened:
        if snapshot:
            opened.export_snapshot(snapshot, preset=preset, config=config)
            show({"file": snapshot}, as_json, lambda _: print_line(f"Wrote a snapshot to {snapshot}."))
            return
        if output is None and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        exported = opened.export(
            output or sys.stdout, what=what, format=format, min_confidence=min_confidence
        )
    if output:
        show(exported, as_json, lambda _: print_line(f"Wrote {output}. Rows: {exported.rows:,}."))


@app.command()
def status(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    """Show the graph's counts, its model, what is out of date, and the next step."""
    with open_graph(db, graph) as opened:
        show(opened.status(), as_json, _print_status)


@graphs.command("list")
def list_graphs(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    """List the database's graphs."""
    with open_graph(db, graph) as opened:
        show(opened.graphs.list(), as_json, _print_graphs)


@graphs.command()
def delete(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The graph to delete.")] = None,
    yes: Yes = False,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Delete a graph, with its facts, verdicts, models and predictions."""
    if len({name, graph} - {None}) != 1:
        raise UsageError("Name one graph to delete: cekfa graphs delete NAME")
    with open_graph(db, graph if name is None else name) as opened:
        chosen = next((entry for entry in opened.graphs.list() if entry.name == opened.name), None)
        if chosen is None:
            raise NotFoundError(f"There is no graph named {opened.name!r}. See `cekfa graphs list`.")
        confirm(f"Delete graph {chosen.name!r} (facts: {chosen.facts:,}) with its verdicts and models?", yes)
        opened.graphs.delete(chosen.name)
    show(chosen, as_json, lambda _: print_line(f"Deleted graph {chosen.name!r}."))


def _plain(value: object) -> object:
    """A value from the database as JSON would have it: a numeric is a number, and bytes are hexadecimal."""
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return f"\\x{value.hex()}" if isinstance(value, bytes) else value


def _cell(value: object) -> object:
    if isinstance(value, float):
        return Decimal(repr(value))  # a number still, with all its digits
    if isinstance(value, datetime):
        return str(value)  # with its seconds and zone
    if isinstance(value, list | tuple | dict):
        return json.dumps(to_json(_plain(value)), ensure_ascii=False)
    return _plain(value) if isinstance(value, bytes) else value


def _print_status(status: Status) -> None:
    lines: dict[str, object] = {
        "Graph": status.graph,
        "Facts": f"{status.facts:,}",
        "Phrases": f"{status.nouns:,} noun, {status.relations:,} relation",
        "Ingests": f"{status.ingests:,}",
    }
    if status.valid or status.test:
        lines["Held out"] = f"{status.valid:,} validation, {status.test:,} test"
    if status.noun_clusters or status.relation_clusters:
        lines["Clusters of aliases"] = f"{status.noun_clusters:,} noun, {status.relation_clusters:,} relation"
    if status.accepted or status.rejected:
        lines["Verdicts"] = f"{status.accepted:,} accepted, {status.rejected:,} rejected"
    lines |= _describe_model(status)
    lines["Predictions"] = f"{status.predictions:,}, of which {status.stale_predictions:,} stale"
    if status.other_graphs:
        lines["Other graphs"] = ", ".join(status.other_graphs)
    print_fields(lines | {"Next": status.next_step})


def _describe_model(status: Status) -> dict[str, object]:
    model, behind = status.model, status.behind
    if model is None:
        return {"Model": "none"}
    if metrics := model.metrics:
        quality = (
            f"MRR {metrics['mrr']:.3f}, Hits@1 {metrics['hits@1']:.3f}, Hits@10 {metrics['hits@10']:.3f}"
            f" on {metrics['queries']:,} {metrics['split']} queries"
        )
    else:
        quality = "not measured: the graph was too small to hold facts out"
    if behind is None:
        lag = "not known, since the model was imported"
    elif behind.facts_added or behind.facts_removed:
        lag = f"{behind.facts_added:,} facts added and {behind.facts_removed:,} removed since training"
    else:
        lag = "no, it has learned every fact"
    trained = local_time(model.trained_at)
    return {
        "Model": f"{model.model_id}, preset {model.preset}, trained on {model.facts:,} facts at {trained}",
        "Quality": quality,
        "Behind": lag,
    }


def _print_graphs(entries: list[GraphSummary]) -> None:
    print_table(
        ("graph", "facts", "ingests", "active model", "created"),
        (
            (
                row.name,
                row.facts,
                row.ingests,
                row.active_model_id,
                row.created_at,
            )
            for row in entries
        ),
    )
