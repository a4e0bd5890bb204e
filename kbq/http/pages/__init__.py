"""The pages for people. They work without their script, which adds keys and completion."""

from fastapi import APIRouter

from kbq.http.pages import assets, papers, report, review, signing_in, try_text
from kbq.http.pages.rendering import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
for _part in (signing_in, review, papers, try_text, report, assets):
    router.include_router(_part.router)
