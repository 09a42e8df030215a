"""Results and failures as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from cekfa.core.errors import CekfaError, InputError, NotFoundError, UsageError
from cekfa.core.secrets import hide_passwords
from cekfa.core.serialize import to_json

_FAULTS_SHOWN = 3
_MAX_FIELD_NAME = 60


@dataclass(frozen=True)
class Failure:
    """What went wrong, and what to do next."""

    error: str


def reply(result: object, status: int = HTTPStatus.OK, headers: Mapping[str, str] | None = None) -> Response:
    """The same document that the command prints with --json."""
    body = json.dumps(to_json(result), separators=(",", ":"))
    return Response(body, status, headers, media_type="application/json")


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply(Failure(message), status, headers)


async def _from_library(request: Request, error: CekfaError) -> Response:
    if isinstance(error, UsageError | InputError):
        status = HTTPStatus.BAD_REQUEST
    elif isinstance(error, NotFoundError):
        status = HTTPStatus.NOT_FOUND
    else:
        status = HTTPStatus.SERVICE_UNAVAILABLE
    return failure(status, hide_passwords(str(error)))


async def _from_framework(request: Request, error: HTTPException) -> Response:
    message = f"{error.detail}. /openapi.json describes the API."
    return failure(error.status_code, message, error.headers)


async def _from_validation(request: Request, error: RequestValidationError) -> Response:
    return failure(HTTPStatus.BAD_REQUEST, " ".join(map(_describe, error.errors()[:_FAULTS_SHOWN])))


async def _unexpected(request: Request, error: Exception) -> Response:
    return failure(HTTPStatus.INTERNAL_SERVER_ERROR, "An unexpected error. The server's log has the cause.")


def _describe(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid" or tuple(fault["loc"]) == ("body",):
        return "The body must be a JSON object, sent with Content-Type: application/json."
    name = ".".join(map(str, fault["loc"][1:]))
    return f"{name[:_MAX_FIELD_NAME]}: {fault['msg']}."


HANDLERS: dict[Any, Any] = {
    CekfaError: _from_library,
    HTTPException: _from_framework,
    RequestValidationError: _from_validation,
    Exception: _unexpected,
}
