"""`/openapi.json` for kbq's own routes, and `/v1/openapi.json` for those that are Annif's."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from kbq.http import annif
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


@router.get("/v1/openapi.json", dependencies=annif.router.dependencies)
def annif_openapi(request: Request) -> dict[str, Any]:
    """Annif's paths are relative to `/v1`, which is the server's address."""
    app = FastAPI(title="kbq", version=request.app.version, servers=[{"url": annif.router.prefix}])
    # The route reads its form itself, since the names of the metadata are open.
    form = {"application/x-www-form-urlencoded": {"schema": annif.SuggestForm.model_json_schema()}}
    for route in (route for route in annif.router.routes if isinstance(route, APIRoute)):
        app.add_api_route(
            route.path.removeprefix(annif.router.prefix),
            route.endpoint,
            methods=sorted(route.methods or ()),
            status_code=route.status_code,
            operation_id=route.name,
            openapi_extra={"requestBody": {"content": form}} if route.name == "suggest" else None,
        )
    return describe(app)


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
