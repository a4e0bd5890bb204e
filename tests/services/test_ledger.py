"""What the ledger makes of jobs that fall silent or fail."""

from contextlib import closing

import pytest

from kbq.db import jobs
from kbq.db.engine import Database
from kbq.jobs import ledger, local, runner
from kbq.jobs.contract import Context
from tests.support import corpus

LONG_AGO = "'2020-01-01 00:00:00.000000'"


@pytest.fixture
def trained(library):
    library.fill().train("--method", "tfidf-svm")
    return library


def fall_silent(library, job):
    library.sql(f"UPDATE jobs SET created_at = {LONG_AGO} WHERE id = {job}")
    library.sql(f"UPDATE job_steps SET lease_until = {LONG_AGO} WHERE job_id = {job}")


def submit_retrain(library, monkeypatch):
    """As by a command that has yet to claim a step."""
    with monkeypatch.context() as patched:
        patched.setattr(local, "run_job", lambda *_: None)
        return library.ask("retrain", "--force")["job"]


def test_a_retrain_that_was_taken_for_dead_can_claim_no_step(trained, monkeypatch):
    slow = submit_retrain(trained, monkeypatch)
    fall_silent(trained, slow)
    submit_retrain(trained, monkeypatch)
    with closing(Database(trained.environment["KBQ_DATABASE_URL"])) as db:
        with db.read() as tx:
            (step,) = jobs.steps_of(tx, slow)
        runner.run_step(db, step.id, "slow", 45, embedded=True)
        with db.read() as tx:
            assert ledger.get(tx, slow).state == "failed"
    assert len(trained.ask("models", "list")) == 1


def test_a_retrain_that_was_taken_for_dead_stores_no_model(trained, monkeypatch):
    writing = Context.writing

    def overtaken(context):
        monkeypatch.setattr(Context, "writing", writing)
        fall_silent(trained, context.job.id)
        assert trained.ask("retrain", "--force")["model"] == 2
        return writing(context)

    monkeypatch.setattr(Context, "writing", overtaken)
    assert "other work took its place" in trained.error("retrain", "--force")
    assert len(trained.ask("models", "list")) == 2


def test_a_failed_file_is_reported_until_it_is_loaded_or_given_up(library):
    good = corpus.as_lines(corpus.papers(3))
    for name, content in {"a.jsonl": good, "b.jsonl": '{"id": "x"}\n', "c.jsonl": good}.items():
        library.write(name, content)
    library.error("ingest", "a.jsonl", "b.jsonl", "c.jsonl")
    library.run("ingest", "c.jsonl")
    assert "Job 1 (ingest) failed" in library.error("status", "--check")
    library.run("ingest", "./" + library.write("b.jsonl", good))
    library.run("status", "--check")

    library.error("ingest", library.write("d.jsonl", '{"id": "x"}\n'))
    assert "jobs cancel" in library.error("status", "--check")
    library.run("jobs", "cancel", 4)
    library.run("status", "--check")
