"""What every request passes before it is routed, and what every response carries."""

from collections.abc import Collection
from http import HTTPStatus

from fastapi import Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cekfa.web.access import Access
from cekfa.web.replies import failure

MAX_BODY_BYTES = 1_000_000

_HEADERS = {
    # Trusted types make the browser refuse any attempt to turn a string into markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware. The `public` paths hold nothing of the graph, and need no token."""

    def __init__(self, app: ASGIApp, *, access: Access, public: Collection[str]) -> None:
        self._app = app
        self._access = access
        self._public = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        is_public = scope["path"] in self._public
        if not self._access.admits_host(host, scope["server"][0]):
            return failure(
                HTTPStatus.FORBIDDEN,
                "This server does not answer to that Host. If the name is its own, add --allow-host NAME.",
            )
        foreign_origin = any(
            origin.lower() not in (f"http://{host}", f"https://{host}")
            for origin in headers.getlist("origin")
        )
        # Browsers send no Origin with an image or a link. A link may lead to the page, but not to the data.
        foreign_page = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_public
        if foreign_origin or foreign_page:
            return failure(HTTPStatus.FORBIDDEN, "Requests from a page of another Origin are refused.")
        if not (is_public or self._access.admits_credentials(headers.get("authorization", ""))):
            return failure(
                HTTPStatus.UNAUTHORIZED,
                "This server needs its token, in the header `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return failure(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.",
            )
        return None
