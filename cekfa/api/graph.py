"""A named graph, with everything that can be done to it."""

from cekfa.api.clustering import Clustering
from cekfa.api.completing import Completing
from cekfa.api.database import Administering
from cekfa.api.embedding import Embedding
from cekfa.api.ingesting import Ingesting
from cekfa.api.predicting import Predicting
from cekfa.api.reading import Reading
from cekfa.api.reviewing import Reviewing
from cekfa.api.training import Training
from cekfa.core.progress import Progress


class Graph(
    Completing, Predicting, Training, Clustering, Embedding, Reviewing, Ingesting, Reading, Administering
):
    """One graph in one database. Its methods mirror the commands, and threads may share it."""


def open(db: str | None = None, graph: str | None = None, progress: Progress | None = None) -> Graph:
    """Opens a graph. Nothing is started or connected until a method needs it.

    `db` defaults to CEKFA_DATABASE_URL and then to the private local server. `graph` defaults to
    CEKFA_GRAPH and then to "default". Without `progress`, notices go to the `cekfa` logger.
    """
    return Graph(db, graph, progress)
