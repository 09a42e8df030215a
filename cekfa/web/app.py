"""The ASGI application: the endpoints and the page, behind the guard."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response, Security
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp

from cekfa.api.graph import Graph
from cekfa.web.access import Access
from cekfa.web.endpoints import router
from cekfa.web.guard import MAX_BODY_BYTES, Guard
from cekfa.web.replies import HANDLERS

_PAGE = Path(__file__).with_name("page")
_DESCRIPTION = "/openapi.json"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(graph: Graph, access: Access) -> ASGIApp:
    app = FastAPI(
        title="cekfa",
        summary="Predict the missing facts of an open knowledge graph, and review them.",
        version=version("cekfa"),
        openapi_url=_DESCRIPTION,
        docs_url=None,  # both stock pages load their scripts from the internet
        redoc_url=None,
        exception_handlers=HANDLERS,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_BODY_BYTES,  # for a body that does not announce its length
    )
    app.state.graph = graph
    # This only describes the token. The guard checks it, before any body is read.
    app.include_router(router, dependencies=[Security(HTTPBearer(auto_error=False))] if access.token else [])

    files = {f"/{path.name}": path for path in _PAGE.iterdir() if path.suffix in _MEDIA_TYPES}
    files["/"] = files.pop("/index.html")

    async def send_file(request: Request) -> Response:
        path = files[request.scope["path"]]
        return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])

    for url in files:
        app.add_route(url, send_file, include_in_schema=False)
    return Guard(app, access=access, public={*files, _DESCRIPTION})
