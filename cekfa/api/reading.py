"""Looking at a graph: its facts, its state, and any query of the views."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from cekfa.api.base import GraphBase
from cekfa.api.exporting import Exporting
from cekfa.api.unfinished import Unfinished
from cekfa.core.errors import UsageError
from cekfa.core.facts import Fact, Source
from cekfa.core.status import Behind, GraphSummary, QueryResult, Status
from cekfa.store import clusters, graphs, models, predictions, reading
from cekfa.store.cache import snapshot_slot
from cekfa.store.phrases import find_phrase
from cekfa.store.undoing import delete_graph
from cekfa.store.user_sql import run_query

_MAX_ID = 2**63 - 1


class Graphs:
    """`graph.graphs`: all the graphs of this database."""

    def __init__(self, graph: GraphBase) -> None:
        self._graph = graph
        self._database = graph._database

    def list(self) -> list[GraphSummary]:
        with self._database.read() as connection:
            return reading.list_graphs(connection)

    def delete(self, name: str) -> None:
        """Deletes a graph with its facts, verdicts, clusters, models, predictions and local files."""
        with self._database.write() as connection:
            graph = graphs.lock_graph(connection, graphs.require_graph(connection, name).id)
            stored = models.list_models(connection, graph.id)
            delete_graph(connection, graph.id)
        for slot in (snapshot_slot(graph.token), *map(models.cache_slot, stored)):
            self._graph._cache.drop(slot)
        Unfinished(self._graph._home_path, str(graph.token)).discard()


class Reading(Exporting):
    @property
    def graphs(self) -> Graphs:
        return Graphs(self)

    def sql(self, query: str) -> QueryResult:
        """Runs one read-only statement. The views hold every graph: filter on their `graph` column."""
        with self._database.read() as connection:
            return run_query(connection, query)

    def facts(self, phrase: str, *, limit: int = 100) -> list[Fact]:
        """The facts that have this phrase as head, relation or tail, the most mentioned first."""
        _check_limit(limit)
        with self._database.read() as connection:
            graph = graphs.find_graph(connection, self.name)
            if graph is None:
                return []
            found = [find_phrase(connection, graph.id, kind, phrase) for kind in ("noun", "relation")]
            return reading.facts_about(connection, [match.id for match in found if match], limit)

    def sources(self, fact_ids: Iterable[int], *, limit: int = 20) -> list[Source]:
        """The rows that assert these facts, up to `limit` for each, those with a sentence first."""
        _check_limit(limit)
        wanted = [fact_id for fact_id in dict.fromkeys(fact_ids) if 0 < fact_id <= _MAX_ID]
        with self._database.read() as connection:
            return reading.sources_of(connection, self.name, wanted, limit)

    def status(self) -> Status:
        with self._database.read() as connection:
            others = tuple(name for name in graphs.graph_names(connection) if name != self.name)
            status = Status(graph=self.name, other_graphs=others)
            graph = graphs.find_graph(connection, self.name)
            if graph:
                counts = reading.count_graph(connection, graph.id)
                merged = clusters.cluster_state(connection, graph.id)
                stored, stale = predictions.count_predictions(connection, graph.id)
                model = next(
                    (model for model in models.list_models(connection, graph.id) if model.active), None
                )
                behind = None
                if model and model.revision is not None:
                    added = reading.count_facts_since(connection, graph.id, model.revision)
                    behind = Behind(added, max(model.facts + added - counts.facts, 0))
                status = replace(
                    status,
                    **asdict(counts),
                    noun_clusters=merged.noun_clusters,
                    relation_clusters=merged.relation_clusters,
                    model=model,
                    behind=behind,
                    predictions=stored,
                    stale_predictions=stale,
                )
        return replace(status, next_step=_next_step(status))


def _next_step(status: Status) -> str:
    if not status.facts:
        choice = ", or choose another graph with --graph" if status.other_graphs else ""
        return f"Load facts with `cekfa ingest FILE`{choice}."
    if status.model is None:
        return "Train a model with `cekfa train`. The first `cekfa predict` does that too."
    if status.behind and status.behind.facts_removed:
        return "Run `cekfa train`, so that the model forgets the facts that were removed."
    if status.behind and status.behind.facts_added:
        return "Run `cekfa train --update`, so that the model learns the new facts."
    if status.stale_predictions:
        return f"Answer the stale queries again with `cekfa models use {status.model.model_id}`."
    if not status.predictions:
        return "Ask with `cekfa predict --head H --relation R`, or in bulk with `cekfa complete`."
    return 'Read the predictions: cekfa sql "SELECT * FROM cekfa.predicted_facts LIMIT 20"'


def _check_limit(limit: int) -> None:
    if not 0 < limit <= _MAX_ID:
        raise UsageError("The limit must be at least 1.")
