"""`/api`: kbq's own routes. Their keys are those of the commands' `--json`."""

from fastapi import APIRouter, Depends

from kbq.http.access import reader
from kbq.http.api import decisions, jobs, lookups

# Each part has its whole prefix, since the log and the metrics see no outer one.
router = APIRouter(dependencies=[Depends(reader)])
for part in (lookups, decisions, jobs):
    router.include_router(part.router)
