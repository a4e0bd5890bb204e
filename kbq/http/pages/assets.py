"""The style sheets, the scripts and the icon, which browsers may keep."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from kbq.service.models import REPORT_STYLESHEET

router = APIRouter()

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    path.name: path
    for path in (*Path(__file__).with_name("static").iterdir(), REPORT_STYLESHEET)
    if path.suffix in _TYPES
}


@cache
def address_of(name: str) -> str:
    """It changes with the file."""
    return f"/static/{name}?v={hashlib.sha256(_FILES[name].read_bytes()).hexdigest()[:10]}"


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if not (path := _FILES.get(name)):
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=headers)
