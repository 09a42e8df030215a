"""One trained graph and one server on loopback. A test's verdicts, corrections and ingests are taken back."""

import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

import cekfa
from cekfa.web.access import Access
from cekfa.web.server import create_server, listen, url_of

QUOTED = """head\trelation\ttail\tsentence
phil knight\tco-founded\tnike\tPhil Knight co-founded Nike with his running coach.
<script>alert(1)</script>\tco-founded\t<img src=x onerror=alert(2)>\tIt said <b>so</b> & left.
<script>alert(1)</script>\t<i>costs</i> $5 or $\\frac\ta & b #1\t
"""


@pytest.fixture(scope="session")
def served_url(new_database):
    return new_database()


@pytest.fixture(scope="session")
def served_graph(served_url, tmp_path_factory):
    quoted = tmp_path_factory.mktemp("web") / "quoted.tsv"
    quoted.write_text(QUOTED)
    with cekfa.open(served_url) as graph:
        graph.ingest([Path(__file__).parents[2] / "examples" / "graph.tsv", quoted])
        graph.train(config={"encoder": {"dimensions": 32, "hidden": 32}})
        yield graph


@pytest.fixture
def library(served_graph):
    """The served graph, for looking behind the server."""
    graph, before = served_graph, served_graph.ingests.list()
    yield graph
    for verdict in graph.review.list():
        graph.review.clear(head=verdict.head, relation=verdict.relation, tail=verdict.tail)
    for made in graph.clusters.corrections():
        phrases = filter(None, (made.phrase, made.other))
        getattr(graph.clusters, made.action)(*phrases, relations=made.kind == "relation", undo=True)
    for ingest in set(graph.ingests.list()) - set(before):
        graph.ingests.undo(ingest.ingest_id)


@pytest.fixture(scope="session")
def serving():
    """`with serving(graph, token=...) as client:` runs a server in a thread."""

    @contextmanager
    def start(graph, **options):
        access = Access(port=0, **options)
        server = create_server(graph, access)
        with listen(access) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            try:
                with httpx.Client(base_url=url_of(listener), timeout=120, trust_env=False) as client:
                    thread.start()
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    return start


@pytest.fixture(scope="session")
def shared_client(served_graph, served_url, serving):
    with cekfa.open(served_url) as graph, serving(graph) as client:
        yield client


@pytest.fixture
def client(shared_client, library):
    return shared_client
