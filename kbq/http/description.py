"""`/openapi.json`. It leaves `/v1` to Annif's own description."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request
from pydantic import TypeAdapter

from kbq.http.access import Reader
from kbq.http.problems import MEDIA_TYPE, Problem

router = APIRouter(include_in_schema=False)

_FAILURES = {
    "400": "The request does not fit this description.",
    "401": "The token is missing or unknown.",
    "403": "The user's role is too low, or another site sent the request.",
    "404": "The library has nothing of that name.",
    "409": "It fits, but this library cannot do it: `detail` says why.",
    "413": "The body is too large.",
    "429": "Too many wrong tokens came from this address.",
    "503": "The database, the broker or the model cannot be used just now.",
}


@router.get("/openapi.json")
def openapi(request: Request, _: Reader) -> dict[str, Any]:
    return describe(request.app)


def describe(app: FastAPI) -> dict[str, Any]:
    """FastAPI's description, with kbq's errors in place of its 422."""
    description = app.openapi()
    schemas = description["components"]["schemas"]
    schemas["Problem"] = TypeAdapter(Problem).json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in description["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            for status, meaning in _FAILURES.items():
                operation["responses"][status] = {"description": meaning, "content": content}
    return description
