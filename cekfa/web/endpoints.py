"""The JSON endpoints. Each calls one method of the graph, and a GET only ever reads."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from cekfa.api.graph import Graph
from cekfa.core.answers import Answer, SimilarPhrase
from cekfa.core.clusters import Cluster, Correction
from cekfa.core.facts import Fact, RecordedVerdict, Reviewed, Source
from cekfa.core.status import Status
from cekfa.web.bodies import (
    MAX_ITEMS,
    MAX_ROWS,
    MergeBody,
    Phrase,
    PredictBody,
    ReviewBody,
    SeparateBody,
    SimilarBody,
)
from cekfa.web.replies import Failure, reply

_ROWS = 100
_SOURCES = 20

router = APIRouter(
    prefix="/api",
    responses={
        "4XX": {"model": Failure, "description": "The request is wrong or refused, or names nothing."},
        "5XX": {"model": Failure, "description": "The database or the model cannot be used."},
    },
)


async def _graph(request: Request) -> Graph:
    return request.app.state.graph


Served = Annotated[Graph, Depends(_graph)]
Limit = Annotated[int, Query(ge=1, le=MAX_ROWS, description="At most this many.")]
Offset = Annotated[int, Query(ge=0, description="Skip this many.")]


@router.post("/predict", response_model=Answer, tags=["predictions"])
def predict(graph: Served, body: PredictBody) -> Response:
    """Ranks the missing tails or heads of a fact, with evidence. The phrases may be any text."""
    return reply(graph.predict(**body.model_dump()))


@router.post("/similar", response_model=list[SimilarPhrase], tags=["phrases"])
def similar(graph: Served, body: SimilarBody) -> Response:
    """The other phrases that are nearest to any text. A POST, because it first embeds any that are new."""
    return reply(graph.similar(**body.model_dump()))


@router.get("/status", response_model=Status, tags=["facts"])
def status(graph: Served) -> Response:
    """The graph's counts, its active model and the next step."""
    return reply(graph.status())


@router.get("/facts", response_model=list[Fact], tags=["facts"])
def facts(graph: Served, phrase: Phrase, limit: Limit = _ROWS) -> Response:
    """The facts that have this phrase as head, relation or tail, the most mentioned first."""
    return reply(graph.facts(phrase, limit=limit))


@router.get("/sources", response_model=list[Source], tags=["facts"])
def sources(
    graph: Served,
    fact_id: Annotated[list[int], Query(max_length=MAX_ITEMS, description="Repeat it for several facts.")],
    limit: Annotated[int, Query(ge=1, le=MAX_ITEMS, description="At most this many for each.")] = _SOURCES,
) -> Response:
    """The rows that assert these facts, those with a sentence first."""
    return reply(graph.sources(fact_id, limit=limit))


@router.get("/review", response_model=list[RecordedVerdict], tags=["review"])
def verdicts(graph: Served, limit: Limit = _ROWS, offset: Offset = 0) -> Response:
    """The verdicts in force, newest first."""
    return reply(_newest(graph.review.list(), limit, offset))


@router.post("/review/accept", response_model=Reviewed, tags=["review"])
def accept(graph: Served, body: ReviewBody) -> Response:
    """Makes the triple a fact, which later training learns from."""
    return reply(graph.review.accept(**body.model_dump()))


@router.post("/review/reject", response_model=Reviewed, tags=["review"])
def reject(graph: Served, body: ReviewBody) -> Response:
    """Stops the triple from being predicted. A fact leaves the graph until the verdict is cleared."""
    return reply(graph.review.reject(**body.model_dump()))


@router.post("/review/clear", response_model=Reviewed, tags=["review"])
def clear(graph: Served, body: ReviewBody) -> Response:
    """Takes a verdict back."""
    return reply(graph.review.clear(**body.model_dump()))


@router.get("/clusters", response_model=list[Cluster], tags=["phrases"])
def clusters(
    graph: Served, phrase: Phrase | None = None, relations: bool = False, limit: Limit = _ROWS
) -> Response:
    """The cluster of one phrase, or else the largest clusters."""
    return reply(graph.clusters.show(phrase, relations=relations, limit=limit))


@router.get("/clusters/corrections", response_model=list[Correction], tags=["phrases"])
def corrections(graph: Served, limit: Limit = _ROWS, offset: Offset = 0) -> Response:
    """The merges and separations in force, newest first."""
    return reply(_newest(graph.clusters.corrections(), limit, offset))


@router.post("/clusters/merge", response_model=list[Cluster], tags=["phrases"])
def merge(graph: Served, body: MergeBody) -> Response:
    """Joins these phrases' clusters, and returns the clusters that result."""
    return reply(graph.clusters.merge(*body.phrases, relations=body.relations, undo=body.undo))


@router.post("/clusters/separate", response_model=list[Cluster], tags=["phrases"])
def separate(graph: Served, body: SeparateBody) -> Response:
    """Keeps the first phrase apart from the others, or from every other if it is the only one."""
    return reply(graph.clusters.separate(*body.phrases, relations=body.relations, undo=body.undo))


def _newest(oldest_first: Sequence[object], limit: int, offset: int) -> Sequence[object]:
    return oldest_first[::-1][offset : offset + limit]
