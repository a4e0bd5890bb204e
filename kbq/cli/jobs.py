"""`kbq jobs`."""

from collections.abc import Sequence

import click

from kbq.cli import display
from kbq.cli.app import NUMBER, App, limit_option, reports, wait_option
from kbq.cli.display import Percent
from kbq.cli.outcomes import print_outcome, show_job
from kbq.cli.progress import doing
from kbq.errors import KbqError
from kbq.results.jobs import JobDetails, JobSummary, RejectedRecord, State

_job_argument = click.argument("job_id", metavar="ID", type=NUMBER)


@click.group()
def jobs() -> None:
    """Follow, cancel and retry jobs."""


@jobs.command("list")
@click.option("--state", type=click.Choice([state.value for state in State]))
@limit_option
@reports
def list_jobs(app: App, state: str | None, limit: int) -> None:
    """List jobs, newest first."""
    app.show(app.service.jobs.listing(state=state, limit=limit), print_jobs)


@jobs.command()
@_job_argument
@reports
def show(app: App, job_id: int) -> None:
    """Show a job's progress, timings and errors."""
    app.show(app.service.jobs.show(job_id), _print_job)


@jobs.command()
@_job_argument
@click.option("--timeout", type=NUMBER, metavar="SECONDS", help="Give up after this long.")
@reports
def wait(app: App, job_id: int, timeout: int | None) -> None:
    """Wait for a job to end. The exit status is 0 only if it is done."""
    job = app.service.jobs.wait(job_id, timeout=timeout)
    show_job(app, job)
    if job.unfinished:
        raise KbqError(f"Job {job_id} is still {job.state} after {timeout} s. It goes on.")


@jobs.command()
@_job_argument
@reports
def cancel(app: App, job_id: int) -> None:
    """Stop a job. What its finished steps stored stays."""
    app.show(app.service.jobs.cancel(job_id), lambda _: display.say(f"Job {job_id} is cancelled."))


@jobs.command()
@_job_argument
@wait_option
@reports
def retry(app: App, job_id: int, wait: bool) -> None:
    """Go on with a failed, cancelled or interrupted job from where it stopped."""
    show_job(app, app.service.jobs.retry(job_id, wait=wait))


@jobs.command("rejects")
@_job_argument
@reports
def list_rejects(app: App, job_id: int) -> None:
    """List the records that an ingest job rejected."""
    app.show(app.service.jobs.rejects(job_id), _print_rejects)


def print_jobs(listed: Sequence[JobSummary]) -> None:
    display.table(
        ("job", "kind", "state", "submitted", "seconds", "error"),
        (
            (
                str(job.job),
                job.kind,
                job.state,
                job.created_at,
                job.seconds and round(job.seconds, 1),
                display.shorten(display.as_flags(job.error or ""), 80),
            )
            for job in listed
        ),
        empty="There are no such jobs.",
    )


def _print_job(job: JobDetails) -> None:
    params = job.params | {"files": [file["name"] for file in job.params.get("files", ())]}
    display.facts(
        {
            "job": f"{job.job} ({job.kind})",
            "state": job.state,
            "error": display.as_flags(job.error or ""),
            "parameters": params,
            "submitted": job.created_at,
            "started": job.started_at,
            "finished": job.finished_at,
        }
    )
    display.say()
    display.table(
        ("stage", "queue", "progress", "steps", "attempts", "seconds", "now", "errors"),
        (
            (
                stage.stage,
                stage.queue,
                Percent(stage.progress),
                f"{stage.steps_done}/{stage.steps}",
                stage.attempts,
                stage.seconds,
                doing(stage),
                list(map(display.as_flags, stage.errors)),
            )
            for stage in job.stages
        ),
    )
    print_outcome(job)


def _print_rejects(listed: list[RejectedRecord]) -> None:
    display.table(
        ("file", "line", "cause", "text"),
        (
            (one.file, one.line, display.as_flags(one.cause), display.shorten(one.text, 60))
            for one in listed
        ),
        empty="The job rejected nothing.",
    )
