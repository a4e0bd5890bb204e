"""The pages for people."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from kbq.http.problems import Problem

router = APIRouter(include_in_schema=False)


def error_page(request: Request, problem: Problem) -> Response:
    """For every error outside the routes for programs. It must not need the database."""
    return PlainTextResponse(problem.detail, problem.status)
