"""A graph's stored models, and the switch from one to another."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cekfa.api.checks import check_has_facts
from cekfa.api.embedding import Embedding
from cekfa.core.files import checked_output, draft_of
from cekfa.core.models import StoredModel
from cekfa.store import models
from cekfa.store.graphs import require_graph
from cekfa.store.queries import answered_queries

if TYPE_CHECKING:
    from cekfa.api.serving import Serving
    from cekfa.learn.model import Model


class Managing(Embedding):
    @property
    def models(self) -> "Models":
        return Models(self)

    def _serving(self, device: str | None, model_id: int | None = None) -> "Serving":
        from cekfa.api.serving import Serving

        return Serving(self._snapshots(device), self._cache, self._embedder, device, model_id)

    def _load_model(self) -> tuple[StoredModel, "Model"]:
        """The active one."""
        from cekfa.learn.model import Model

        with self._database.read() as connection:
            stored = models.require_model(connection, require_graph(connection, self.name).id)
            return stored, Model.from_bytes(models.read_model(connection, stored, self._cache))

    def _store_model(self, model: "Model", revision: int | None) -> StoredModel:
        data = model.to_bytes()
        with self._database.write() as connection:
            graph = require_graph(connection, self.name)
            stored = models.store_model(
                connection, graph.id, data, settings=model.settings, report=model.report, revision=revision
            )
        self._cache.put(models.cache_slot(stored), data)
        return stored

    def _activate(self, model_id: int, device: str | None = None) -> StoredModel:
        """Answers the stored queries with this model first, so that `predicted_facts` is never empty."""
        from cekfa.api.queue import Queue

        serving = self._serving(device, model_id)
        serving.current()  # a model that cannot be loaded is never activated
        queue = Queue(self._database, serving, self._progress)
        description = "Answering the stored queries again"
        with self._database.read() as connection:
            graph = require_graph(connection, self.name)
            stored = answered_queries(connection, graph.id, graph.active_model_id or model_id)
        for asking, queries in stored.items():
            queue.work_through(description, queries, asking)
        with self._database.write() as connection:
            at_the_switch = models.activate_model(connection, graph.id, model_id)
            active = models.require_model(connection, graph.id)
        for asking, queries in at_the_switch.items():
            asked_meanwhile = {id: queries[id] for id in queries.keys() - stored.get(asking, {}).keys()}
            queue.work_through(description, asked_meanwhile, asking)
        return active


class Models:
    """`graph.models`."""

    def __init__(self, graph: Managing) -> None:
        self._graph = graph

    def list(self) -> tuple[StoredModel, ...]:
        with self._graph._database.read() as connection:
            return tuple(models.list_models(connection, require_graph(connection, self._graph.name).id))

    def get(self, model_id: int | None = None) -> StoredModel:
        """The model with this id, or else the active one."""
        with self._graph._database.read() as connection:
            return models.require_model(connection, require_graph(connection, self._graph.name).id, model_id)

    def use(self, model_id: int, *, device: str | None = None) -> StoredModel:
        """Answers the stored queries with this model, then makes it the active one in a single step."""
        return self._graph._activate(self.get(model_id).model_id, device)

    def delete(self, model_id: int) -> StoredModel:
        """Any model but the active one."""
        with self._graph._database.write() as connection:
            deleted = models.delete_model(
                connection, require_graph(connection, self._graph.name).id, model_id
            )
        self._graph._cache.drop(models.cache_slot(deleted))
        return deleted

    def export(self, path: str | os.PathLike[str], *, model_id: int | None = None) -> StoredModel:
        """Writes a model, by default the active one, to a file that `import_` reads."""
        target = checked_output(path)
        with self._graph._database.read() as connection:
            stored = models.require_model(
                connection, require_graph(connection, self._graph.name).id, model_id
            )
            data = models.read_model(connection, stored, self._graph._cache)
        with draft_of(target) as draft:
            draft.write_bytes(data)
        return stored

    def import_(
        self, path: str | os.PathLike[str], *, activate: bool = True, device: str | None = None
    ) -> StoredModel:
        """Stores a model from `export` or `train --output`, once it has proved able to read this graph."""
        from cekfa.learn.devices import choose_device
        from cekfa.learn.model import Model
        from cekfa.learn.predictor import Predictor

        graph, chosen = self._graph, choose_device(device)
        model = Model.load(Path(path))
        snapshot = graph._snapshot(model.settings, splits=(), device=device)
        check_has_facts(snapshot)
        Predictor(model, snapshot, embedder=graph._embedder(device), device=chosen)
        stored = graph._store_model(model, revision=None)
        return graph._activate(stored.model_id, device) if activate else stored
