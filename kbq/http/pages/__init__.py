"""The pages for people. They work without their script, which adds keys and completion."""

from fastapi import APIRouter

from kbq.http.pages import (
    connections,
    files,
    models,
    papers,
    rendering,
    report,
    review,
    schemes,
    signing_in,
    users,
)
from kbq.http.pages.rendering import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
_FOR_ADMINS = (schemes, models, connections, users)
for _part in (signing_in, review, papers, files, report, *_FOR_ADMINS, rendering):
    router.include_router(_part.router)
