"""People's verdicts on facts."""

from cekfa.api.base import GraphBase
from cekfa.api.checks import checked_phrase
from cekfa.core.facts import RecordedVerdict, Reviewed, Triple, Verdict
from cekfa.store import graphs, verdicts


class Review:
    """`graph.review`. A verdict replaces any earlier one on the same triple, and outlives retraining."""

    def __init__(self, graph: GraphBase) -> None:
        self._graph = graph

    def accept(self, *, head: str, relation: str, tail: str) -> Reviewed:
        """Makes the triple a fact, which later training learns from."""
        return self._record(Triple(head, relation, tail), "accepted")

    def reject(self, *, head: str, relation: str, tail: str) -> Reviewed:
        """Stops the triple from being predicted. A fact leaves the graph until the verdict is cleared."""
        return self._record(Triple(head, relation, tail), "rejected")

    def clear(self, *, head: str, relation: str, tail: str) -> Reviewed:
        """Takes a verdict back. The triple is then a fact only if a file asserts it."""
        return self._record(Triple(head, relation, tail), None)

    def list(self) -> list[RecordedVerdict]:
        """Oldest first."""
        with self._graph._database.read() as connection:
            graph = graphs.find_graph(connection, self._graph.name)
            return verdicts.list_verdicts(connection, graph.id) if graph else []

    def _record(self, triple: Triple, verdict: Verdict | None) -> Reviewed:
        triple = Triple(*map(checked_phrase, triple, Triple._fields))
        with self._graph._database.write() as connection:
            graph = graphs.lock_graph(connection, graphs.require_graph(connection, self._graph.name).id)
            return verdicts.review(connection, graph.id, triple, verdict)


class Reviewing(GraphBase):
    @property
    def review(self) -> Review:
        return Review(self)
