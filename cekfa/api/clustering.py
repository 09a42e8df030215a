"""Finding the phrases that mean the same."""

from sqlalchemy import Connection

from cekfa.api.clusters import Clusters
from cekfa.api.embedding import Embedding
from cekfa.core.clusters import Canonicalization
from cekfa.core.settings import Settings
from cekfa.store import clusters
from cekfa.store.graphs import lock_graph, require_graph


class Clustering(Embedding):
    @property
    def clusters(self) -> Clusters:
        return Clusters(self)

    def canonicalize(self, *, undo: bool = False, device: str | None = None) -> Canonicalization:
        """Clusters noun phrases and relation phrases from the facts alone.

        Corrections and imported clusters stand. A benchmark folder's clusters are set aside until `undo`,
        which forgets what was found.
        """
        with self._database.read() as connection:
            graph_id = require_graph(connection, self.name).id
            from_folder = clusters.has_folder_clusters(connection, graph_id)
        if undo:
            with self._database.write() as connection:
                clusters.forget_found(connection, lock_graph(connection, graph_id).id)
        else:
            self._find_clusters(graph_id, device, set_aside=True)
            if from_folder:
                self._progress.note(
                    "These clusters stand in place of the benchmark folder's. "
                    "`cekfa canonicalize --undo` brings those back."
                )
        with self._database.read() as connection:
            return _count(connection, graph_id)

    def _canonicalize_new(self, device: str | None = None) -> None:
        """What `train` does first: nothing if the clusters are up to date, or supplied and never added to."""
        with self._database.read() as connection:
            graph_id = require_graph(connection, self.name).id
            behind = clusters.cluster_state(connection, graph_id).behind
        if behind:
            self._find_clusters(graph_id, device, set_aside=False)

    def _find_clusters(self, graph_id: int, device: str | None, *, set_aside: bool) -> None:
        from cekfa.learn.canonical.links import find_links

        # Always the default text model, whatever the preset: the thresholds are its similarities.
        settings = Settings()
        snapshot = self._snapshot(settings, splits=(), device=device)
        space = settings.text_space
        with self._progress.task("Clustering phrases"):
            found = find_links(snapshot, space, lambda texts: self._embedder(device).embed(space, texts))
        links = []
        for kind, indexed in found.items():
            ids = snapshot.vocabulary(kind).ids.tolist()
            links += [link._replace(phrase=ids[link.phrase], other=ids[link.other]) for link in indexed]
        with self._database.write() as connection:
            lock_graph(connection, graph_id)
            clusters.replace_found(
                connection, graph_id, links, revision=snapshot.revision, set_aside=set_aside
            )


def _count(connection: Connection, graph_id: int) -> Canonicalization:
    return Canonicalization(
        nouns=clusters.count_clusters(connection, graph_id, "noun"),
        relations=clusters.count_clusters(connection, graph_id, "relation"),
    )
