"""Puts the routes, the guard and the error answers together."""

from importlib.metadata import version

from fastapi import FastAPI
from prometheus_client import CollectorRegistry

from kbq.http import annif, api, description, monitoring, pages, problems
from kbq.http.access import FailedSignIns
from kbq.http.guard import Guard
from kbq.http.options import MAX_BODY_BYTES, Options
from kbq.http.upkeep import upkeep
from kbq.service import Service


def create_app(service: Service, options: Options) -> FastAPI:
    app = FastAPI(
        title="kbq",
        version=version("kbq"),
        openapi_url=None,  # which also leaves out the pages that load scripts from elsewhere
        lifespan=upkeep,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"auto_configure": False},
        form_limits={"max_files": 0, "max_part_size": MAX_BODY_BYTES},
    )
    app.state.service = service
    app.state.options = options
    app.state.failed_sign_ins = FailedSignIns()
    app.state.metrics = CollectorRegistry()
    problems.install(app, pages.error_page)
    app.add_middleware(Guard, options)
    app.add_middleware(monitoring.Observer, app.state.metrics)
    for part in (annif, api, monitoring, description, pages):
        app.include_router(part.router)
    return app
