"""`review`."""

from typing import Annotated

import typer

from cekfa.cli.options import Db, GraphName, Json, open_graph
from cekfa.cli.output import notice, print_line, print_table, show
from cekfa.core.facts import RecordedVerdict, Reviewed

app = typer.Typer()
review = typer.Typer(no_args_is_help=True)
app.add_typer(review, name="review", help="Accept or reject a fact.")

Head = Annotated[str, typer.Option("--head", metavar="H", help="The fact's subject.")]
Relation = Annotated[str, typer.Option("--relation", metavar="R", help="Its relation phrase.")]
Tail = Annotated[str, typer.Option("--tail", metavar="T", help="Its object.")]


@review.command()
def accept(
    head: Head, relation: Relation, tail: Tail, db: Db = None, graph: GraphName = None, as_json: Json = False
) -> None:
    """Make a triple a fact, which later training learns from."""
    with open_graph(db, graph) as opened:
        _report(opened.review.accept(head=head, relation=relation, tail=tail), as_json)


@review.command()
def reject(
    head: Head, relation: Relation, tail: Tail, db: Db = None, graph: GraphName = None, as_json: Json = False
) -> None:
    """Never offer a triple again, and take it out of the graph if it is a fact."""
    with open_graph(db, graph) as opened:
        _report(opened.review.reject(head=head, relation=relation, tail=tail), as_json)


@review.command()
def clear(
    head: Head, relation: Relation, tail: Tail, db: Db = None, graph: GraphName = None, as_json: Json = False
) -> None:
    """Take a verdict back."""
    with open_graph(db, graph) as opened:
        _report(opened.review.clear(head=head, relation=relation, tail=tail), as_json)


@review.command("list")
def list_verdicts(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    """List the verdicts, oldest first."""
    with open_graph(db, graph) as opened:
        show(opened.review.list(), as_json, _print_verdicts)


def _report(reviewed: Reviewed, as_json: bool) -> None:
    show(reviewed, as_json, _print_outcome)
    if reviewed.verdict:
        for phrase in reviewed.unknown_phrases:
            notice(f"The graph had no phrase {phrase!r}. If it is a slip, use `cekfa review clear`.")


def _print_outcome(reviewed: Reviewed) -> None:
    fact = f"({reviewed.head}; {reviewed.relation}; {reviewed.tail})"
    if reviewed.verdict:
        print_line(f"{reviewed.verdict.capitalize()} {fact}.")
    else:
        print_line(f"Cleared the verdict on {fact}." if reviewed.previous else f"{fact} had no verdict.")
    if reviewed.change == "added":
        print_line("It has joined the graph's facts.")
    elif reviewed.change == "removed":
        print_line("It has left the graph's facts.")


def _print_verdicts(verdicts: list[RecordedVerdict]) -> None:
    print_table(
        ("verdict", "head", "relation", "tail", "when"),
        ((row.verdict, row.head, row.relation, row.tail, row.reviewed_at) for row in verdicts),
    )
