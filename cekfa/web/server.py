"""Listening, warming up and running."""

import gc
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from cekfa.api.graph import Graph
from cekfa.core.errors import CekfaError
from cekfa.web.access import Access
from cekfa.web.app import create_app

_MAX_HEAD_BYTES = 65_536  # the longest phrase, percent-encoded, fits in the request line
_SECONDS_TO_FINISH = 10


def serve(graph: Graph, access: Access, ready: Callable[[str], None]) -> None:
    """Runs until it is interrupted. `ready` gets the URL once requests will be answered at full speed."""
    with listen(access) as listener:
        _warm_up(graph)
        server = create_server(graph, access)
        gc.freeze()  # or each full collection walks all of torch, in the middle of some request
        with suppress(KeyboardInterrupt):
            ready(url_of(listener))
            server.run([listener])


def listen(access: Access) -> socket.socket:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CekfaError(
            f"Cannot listen on {access.host}, port {access.port}: {cause}. Check --host and --port."
        ) from error
    # Connections inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(graph: Graph, access: Access) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(graph, access),
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


def _warm_up(graph: Graph) -> None:
    """Loads the model, training one if there is none. Phrases that no graph has load the text model too."""
    status = graph.status()
    if not status.facts:
        graph._progress.note(f"The graph {graph.name!r} has no facts yet. {status.next_step}")
        return
    graph.predict(head="a phrase to warm up with", relation="is asked about ahead of", save=False)
    graph.similar("a phrase to warm up with")
