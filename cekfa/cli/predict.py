"""`cekfa predict`, `complete` and `similar`."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Annotated

import typer

from cekfa.cli.options import Db, Device, GraphName, Json, open_graph
from cekfa.cli.output import print_line, print_table, show
from cekfa.core.answers import Answer, Evidence, Prediction, ResolvedPhrase, SimilarPhrase
from cekfa.core.errors import UsageError
from cekfa.core.models import DEFAULT_PROPOSALS, DEFAULT_TOP, Completion

app = typer.Typer()

_EVIDENCE_SHOWN = 2
_PHRASES_SHOWN = 8


@app.command()
def predict(
    relation: Annotated[str, typer.Option(metavar="R", help="The relation phrase, in any wording.")],
    head: Annotated[str | None, typer.Option(metavar="H", help="Rank the tails of (H, R, ?).")] = None,
    tail: Annotated[str | None, typer.Option(metavar="T", help="Rank the heads of (?, R, T).")] = None,
    top: Annotated[int, typer.Option(metavar="K", help="How many answers.")] = DEFAULT_TOP,
    no_save: Annotated[bool, typer.Option("--no-save", help="Do not store the answers.")] = False,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Rank the missing tails or heads of a fact, with evidence.

    The answers are stored in cekfa.predicted_facts. A graph with no model trains one first.
    """
    with open_graph(db, graph) as opened:
        answer = opened.predict(head=head, relation=relation, tail=tail, top=top, save=not no_save)
    show(answer, as_json, _print_answer)


@app.command()
def complete(
    queries: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Rows of head, relation and tail, with ? for the unknown. - is stdin."
        ),
    ] = None,
    top: Annotated[
        int, typer.Option(metavar="K", help="How many answers to store for each query.")
    ] = DEFAULT_TOP,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help=f"Ask at most this many. Default: the whole file, or {DEFAULT_PROPOSALS:,} proposals.",
        ),
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="X", help="Store only the answers with at least this confidence.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The query file's text encoding.")] = "utf-8",
    device: Device = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Predict in bulk, and store the results.

    With no --queries it asks about relations that similar phrases have and this one lacks. Run it again to
    continue after an interruption, or several times at once to share the work.
    """
    if queries == "":
        raise UsageError("--queries is empty. Name a file, or leave the option out.")
    with open_graph(db, graph) as opened:
        done = opened.complete(
            queries, top=top, limit=limit, min_confidence=min_confidence, encoding=encoding, device=device
        )
    show(done, as_json, _print_completion)


@app.command()
def similar(
    phrase: Annotated[str, typer.Argument(metavar="PHRASE", help="Any text.", show_default=False)],
    relations: Annotated[bool, typer.Option("--relations", help="Search the relation phrases.")] = False,
    top: Annotated[int, typer.Option(metavar="K", help="How many phrases.")] = DEFAULT_TOP,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """List the graph's phrases that are nearest in meaning to any text."""
    with open_graph(db, graph) as opened:
        show(opened.similar(phrase, relations=relations, top=top), as_json, _print_similar)


def _print_answer(answer: Answer) -> None:
    query = answer.query
    parts = (query.head, query.relation, query.tail)
    print_line(f"({', '.join('?' if part is None else part.phrase or part.text for part in parts)})")
    for part in parts:
        if part is not None and part.phrase is None:
            print_line(_describe_unseen(part))
    if answer.known:
        print_line(f"Already known: {_some(answer.known)}")
    print_line()
    if not answer.predictions:
        print_line("No other phrase is left to offer.")
        return
    rows = [row for prediction in answer.predictions for row in _rows(prediction, query.direction)]
    calibrated = answer.predictions[0].confidence is not None
    print_table(("rank", query.direction, "confidence" if calibrated else "score", "link", "evidence"), rows)
    if answer.little_evidence:
        print_line()
        print_line("There is little evidence for any answer to this query: treat these as guesses.")


def _rows(prediction: Prediction, direction: str) -> Iterator[tuple[object, ...]]:
    phrase = prediction.tail if direction == "tail" else prediction.head
    names = [phrase, *(f"  = {alias}" for alias in prediction.aliases[: _EVIDENCE_SHOWN - 1])]
    facts = [_describe_fact(fact) for fact in prediction.evidence[:_EVIDENCE_SHOWN]]
    figure = prediction.score if prediction.confidence is None else prediction.confidence
    lines = zip_longest(names, facts)
    name, fact = next(lines)
    yield prediction.rank, name, figure, "new" if prediction.new_link else "joined", fact
    for name, fact in lines:
        yield None, name, None, None, fact


def _describe_fact(fact: Evidence) -> str:
    return f"{fact.head} | {fact.relation} | {fact.tail}" + (f" [{fact.context}]" if fact.context else "")


def _describe_unseen(part: ResolvedPhrase) -> str:
    nearest = f" Nearest: {_some([near.phrase for near in part.similar[:3]])}" if part.similar else ""
    return f'"{part.text}" is not in the graph, so it is read from its text.{nearest}'


def _some(phrases: Sequence[str]) -> str:
    more = len(phrases) - _PHRASES_SHOWN
    return "; ".join(phrases[:_PHRASES_SHOWN]) + (f"; and {more:,} more" if more > 0 else "")


def _print_completion(done: Completion) -> None:
    print_line(f"Answered {done.answered:,} of {done.queries:,} queries in {done.seconds:.1f} s.")
    if done.answered < done.queries:
        print_line("The others had a current answer already, or were answered by another process.")
    print_line(f"Stored {done.predictions:,} predictions in cekfa.predicted_facts.")


def _print_similar(phrases: Sequence[SimilarPhrase]) -> None:
    print_table(("phrase", "similarity"), ((near.phrase, near.similarity) for near in phrases))
