"""An admin's page for training, for the precision target, and for choosing the active model."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from kbq.errors import ConflictError
from kbq.http.pages.rendering import AdminsPage, Page, redirect
from kbq.http.pages.report import is_in_training, recent_activity
from kbq.results.models import TargetTrial

router = APIRouter(prefix="/admin")

_MODELS = 8
_USUAL_PERCENT = 80


@router.get("/model")
def model(page: AdminsPage) -> Response:
    if page.scheme is None:
        return page.render("no_scheme.html", tab="admin")
    activity = recent_activity(page)  # first, so that a job that ends meanwhile is noticed
    models = page.service.models.listing(scheme=page.scheme_name)
    active = next((known.model for known in models if known.state == "active"), None)
    return page.render(
        "model.html",
        models=models[::-1][:_MODELS],
        active=active and page.service.models.show(active),
        in_training=is_in_training(page, activity["jobs"]),
        **activity,
    )


@router.post("/model/roll-back")
def roll_back(page: AdminsPage, active: Annotated[int, Form()]) -> Response:
    """`active` is the model that the admin saw, so that a second click does not go back further."""
    if not page.scheme or page.scheme.model != active:
        raise ConflictError(f"Nothing was rolled back: model {active} is not in use any more.")
    page.service.models.roll_back(scheme=page.scheme_name)
    return redirect(page.link("/admin/model"))


@router.post("/model/promote")
def promote(page: AdminsPage, model: Annotated[int, Form()]) -> Response:
    promoted = page.service.models.promote(model)
    if promoted.backlog:
        page.service.tags.classify(scheme=promoted.scheme)
    return redirect(page.link("/admin/model"))


@router.get("/target")
def target(
    page: AdminsPage, percent: Annotated[float | None, Query(gt=0, lt=100)] = None
) -> Response:
    if page.scheme is None:
        return page.render("no_scheme.html", tab="admin")
    present = page.service.models.target(scheme=page.scheme_name).precision
    percent = percent or (round(100 * present, 4) if present else _USUAL_PERCENT)
    return page.render("target.html", present=present, percent=percent, trial=_trial(page, percent))


@router.post("/target")
def set_target(page: AdminsPage, percent: Annotated[float, Form(gt=0, lt=100)]) -> Response:
    page.service.models.set_precision(_share(percent), scheme=page.scheme_name)
    return redirect(page.link("/admin/target"))


def _trial(page: Page, percent: float) -> TargetTrial | None:
    if not (page.scheme and page.scheme.model):
        return None
    return page.service.models.try_precision(_share(percent), scheme=page.scheme_name)


def _share(percent: float) -> float:
    return round(percent / 100, 6)
