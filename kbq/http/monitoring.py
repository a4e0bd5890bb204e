"""For the operator: `/health`, `/metrics` and a line in the log for each request."""

import logging
import time

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbq.http.access import Kbq, Reader
from kbq.results.administration import Status

log = logging.getLogger(__name__)

router = APIRouter(tags=["Operate"])

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_OF_SCHEMES = {
    "categories": "Live categories.",
    "labelled": "Papers with labels.",
    "backlog": "Papers that the active model has not tagged.",
    "model": "The id of the active model.",
    "model_age_days": "The age of the active model.",
}


class Observer:
    """Logs and counts requests by their route's pattern, since an address can hold anything."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        ProcessCollector(registry=registry)
        labels = ("method", "route", "status")
        self._count = Counter("kbq_http_requests", "Answers.", labels, registry=registry)
        self._seconds = Histogram(
            "kbq_http_request_seconds", "Time to answer.", labels[:2], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._note(Request(scope), message["status"], time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, noting)

    def _note(self, request: Request, status: int, seconds: float) -> None:
        method = request.method if request.method in _METHODS else "other"
        route, user = _pattern(request.scope), request.state.user
        self._count.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        entry = {
            "method": method,
            "route": route,
            "status": status,
            "seconds": round(seconds, 4),
            "user": user and user.name,
            "client": request.client and request.client.host,
        }
        log.info("request", extra={"fields": entry})


def _pattern(scope: Scope) -> str:
    return str(getattr(scope.get("route"), "path_format", "other"))


@router.get("/health")
def health(service: Kbq) -> dict[str, str]:
    """Tell whether the database answers. It needs no token."""
    service.operations.ping()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, service: Kbq, _: Reader) -> Response:
    """Give the metrics in Prometheus's text format."""
    registries = (request.app.state.metrics, _gauges(service.operations.check()))
    body = b"".join(map(generate_latest, registries))
    return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _gauges(status: Status) -> CollectorRegistry:
    registry = CollectorRegistry()
    for name, meaning, value in (
        ("papers", "Papers in the library.", status.papers),
        ("workers", "Live workers.", len(status.workers)),
        ("unfinished_jobs", "Jobs that are queued or running.", len(status.unfinished_jobs)),
        ("failed_jobs", "Failures that no later job has mended.", len(status.failed_jobs)),
        ("problems", "What `kbq status --check` would report.", len(status.problems or ())),
    ):
        Gauge(f"kbq_{name}", meaning, registry=registry).set(value)
    for name, meaning in _OF_SCHEMES.items():
        gauge = Gauge(f"kbq_scheme_{name}", meaning, ["scheme"], registry=registry)
        for scheme in status.schemes:
            if (figure := getattr(scheme, name)) is not None:
                gauge.labels(scheme.scheme).set(figure)
    return registry
