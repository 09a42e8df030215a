"""`cekfa train` and `evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from cekfa.cli.options import Db, Device, GraphName, Json, open_graph
from cekfa.cli.output import notice, print_line, print_table, show
from cekfa.cli.progress import terminal_progress
from cekfa.core.errors import UsageError
from cekfa.core.models import Trained
from cekfa.core.presets import PRESETS, RERANKERS, SCORERS, load_settings
from cekfa.core.quality import Evaluation, Metrics, labelled_metrics

app = typer.Typer()

_SPLIT_TITLES = {
    "test": "On the test split",
    "valid": "On the validation split",
    "held-out": "On facts held out during training",
}


@app.command()
def train(
    preset: Annotated[str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(PRESETS)}.")] = None,
    scorer: Annotated[str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(SCORERS)}.")] = None,
    reranker: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(RERANKERS)}.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The seed of all random choices.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings that replace the preset's.")
    ] = None,
    device: Device = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted training.")] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Continue from the active model, which is faster.")
    ] = False,
    snapshot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Train on this `export --snapshot` file, with no database."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where --snapshot writes the model.")
    ] = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Train a model, report its held-out quality, and activate it."""
    options: dict[str, Any] = {
        "preset": preset,
        "scorer": scorer,
        "reranker": reranker,
        "seed": seed,
        "config": config,
    }
    if snapshot is None and output is None:
        with open_graph(db, graph) as opened:
            trained = opened.train(**options, device=device, resume=resume, update=update)
    elif snapshot is None or output is None:
        raise UsageError(
            "--snapshot and --output go together. To save a stored model, use `cekfa models export`."
        )
    elif update:
        raise UsageError("--update needs the database's active model, so it cannot go with --snapshot.")
    else:
        settings = load_settings(**options)
        from cekfa.api.offline import train_snapshot

        trained = train_snapshot(
            snapshot, output, settings, device=device, resume=resume, progress=terminal_progress()
        )
    if trained.is_leader:
        show(trained, as_json, lambda result: _print_training(result, output))


@app.command()
def evaluate(
    split: Annotated[
        str | None, typer.Option(metavar="valid|test", help="Default: test, if there is one.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page of plots.")
    ] = None,
    device: Device = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Measure the active model on facts that it has not seen.

    On a graph with no supplied splits, shows the figures that were measured during training.
    """
    with open_graph(db, graph) as opened:
        evaluation = opened.evaluate(split=split, report=report, device=device)
    if evaluation.split not in ("valid", "test"):
        notice("This graph has no supplied splits. These are the held-out figures stored at training.")
    if report:
        notice(f"Wrote {report}.")
    show(evaluation, as_json, _print_evaluation)


def _print_training(trained: Trained, output: Path | None) -> None:
    print_line(f"Trained on {trained.facts:,} facts in {trained.seconds:,.0f} s ({trained.device}).")
    if quality := trained.quality:
        print_line()
        _print_metrics(quality, {"the model": quality, "most frequent answer": quality.baseline})
        print_line()
    for remark in trained.notices:
        print_line(remark)
    if output:
        print_line(f"Wrote the model to {output}. Load it into a graph with `cekfa models import`.")
    else:
        print_line(f"Model {trained.model_id} is now active.")


def _print_evaluation(evaluation: Evaluation) -> None:
    sections = labelled_metrics(evaluation).values()
    _print_metrics(evaluation, {label: row for section in sections for label, row in section.items()})
    if overall := evaluation.calibration:
        new = evaluation.new_link_calibration
        print_line()
        print_line(
            f"Expected calibration error of the top answer: {overall.expected_error:.3f}"
            + (f", and {new.expected_error:.3f} for new links." if new else ".")
        )


def _print_metrics(evaluation: Evaluation, rows: Mapping[str, Metrics]) -> None:
    print_table(
        ("", "queries", "MRR", "mean rank", "Hits@1", "Hits@3", "Hits@10"),
        (
            (name, row.queries, row.mrr, round(row.mr), row.hits_at_1, row.hits_at_3, row.hits_at_10)
            for name, row in rows.items()
        ),
        title=f"{_SPLIT_TITLES[evaluation.split]}:",
    )
