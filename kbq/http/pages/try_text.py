"""Try a text: what the active model would say. Nothing is stored."""

from fastapi import APIRouter, Response

from kbq.http.options import MAX_TEXT_CHARACTERS
from kbq.http.pages.rendering import Field, Page, ReadersPage

router = APIRouter(prefix="/try")

_SUGGESTIONS = 10


@router.get("")
def empty_form(page: ReadersPage) -> Response:
    return _show(page, "", "")


@router.post("")
def suggest(page: ReadersPage, title: Field = "", text: Field = "") -> Response:
    if len(title) + len(text) > MAX_TEXT_CHARACTERS:
        error = f"A text may have at most {MAX_TEXT_CHARACTERS:,} characters. Try its abstract."
        return _show(page, "", "", 400, error=error)
    if not (title + text).strip():
        return _show(page, "", "", 400, error="Type or paste a title or a text first.")
    [found] = page.service.suggestions.for_papers(
        [{"title": title, "abstract": text}],
        scheme=page.scheme_name,
        limit=_SUGGESTIONS,
        explain=True,
    )
    return _show(page, title, text, found=found)


def _show(page: Page, title: str, text: str, status: int = 200, **answer: object) -> Response:
    if page.scheme is None:
        return page.render("no_scheme.html", tab="try")
    return page.render("try.html", status, title=title, text=text, **answer)
