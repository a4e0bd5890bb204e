"""After any fault, every paper is stored and scored exactly once, or the job says why not."""

import gzip
import json
import os
import resource
import signal
import time

import pytest

from kbq.jobs import classify
from kbq.settings import Settings
from tests.support import CHECKOUT, corpus
from tests.support.library import kill_group
from tests.support.servers import eventually
from workers.app import CeleryBroker

LEASE = 3
METHOD = ("--method", "embedding-lr")


class Scene:
    def __init__(self, library):
        self.library, self.folder = library, library.folder
        library.environment |= {
            "TRIPWIRE": str(library.folder),
            "PYTHONPATH": str(CHECKOUT),
            "KBQ_LEASE_SECONDS": str(LEASE),
        }

    def ready(self):
        """With a model, and nothing classified."""
        broker, self.library.environment["KBQ_BROKER_URL"] = (
            self.library.environment["KBQ_BROKER_URL"],
            "",
        )
        self.library.fill().train(*METHOD)
        self.library.environment["KBQ_BROKER_URL"] = broker
        return self.library

    def worker(self, **options):
        return self.library.start_worker(module="tests.support.tripwire", **options)

    def command(self, *arguments):
        return self.library.fork(*arguments, module="tests.support.tripwire")

    def halt(self, stage, write=1, inside=False, fatal=False):
        (self.folder / "halted").unlink(missing_ok=True)
        plan = {"stage": stage, "write": write, "inside": inside, "fatal": fatal}
        (self.folder / self.library.write("plan", json.dumps(plan))).rename(self.folder / "halt")

    def halted(self):
        eventually((self.folder / "halted").is_symlink)
        return int(str((self.folder / "halted").readlink()))

    def release(self):
        (self.folder / "halt").unlink()

    def assert_scored_once(self, job):
        assert self.library.wait(job)["classified"] == 72
        assert self.library.sql("SELECT count(*) FROM predictions") == [(72,)]
        assert self.library.ask("evaluate")["accuracy"] == 1


@pytest.fixture
def scene(service, monkeypatch):
    monkeypatch.setattr(classify, "_PAPERS_PER_STEP", 20)
    return Scene(service)


@pytest.mark.parametrize("victim", ["child", "worker"])
def test_a_kill_in_each_of_the_four_jobs_loses_nothing(scene, victim):
    library, worker = scene.library, scene.worker()
    library.load_scheme()
    library.write("papers.jsonl", corpus.as_lines(corpus.papers(72)))
    jobs = (
        (("ingest", "papers.jsonl"), "read", 2, {"read": 72, "added": 72}),
        (("embed",), "embed", 1, {"embedded": 72}),
        (("train", *METHOD), "train", 1, {"active": True}),
        (("classify",), "classify", 2, {"classified": 72}),
    )
    for command, stage, write, expected in jobs:
        scene.halt(stage, write, inside=True)
        job, child = library.ask(*command), scene.halted()
        assert len(library.ask("models", "list")) == (stage == "classify")
        if victim == "child":
            os.kill(child, signal.SIGKILL)
        else:
            kill_group(worker)
            worker = scene.worker()
        done = library.wait(job)
        assert {key: done[key] for key in expected} == expected
        assert sum(one["attempts"] - one["steps"] for one in done["stages"]) >= 1
    scene.assert_scored_once(job)
    assert library.sql("SELECT count(*) FROM blobs") == [(2,)]


def test_redis_coming_back_empty_loses_nothing(scene, redis):
    library = scene.ready()
    scene.worker()
    scene.halt("classify")
    job = library.ask("classify")
    scene.halted()
    redis.stop()
    assert "Cannot use the broker" in library.error("embed")
    assert library.ask("jobs", "list")[0]["job"] == job["job"]
    redis.start()
    scene.release()
    scene.assert_scored_once(job)


def test_postgresql_restarting_in_mid_step_loses_nothing(scene, postgres):
    library = scene.ready()
    scene.worker()
    scene.halt("classify", 2, inside=True)
    job = library.ask("classify")
    scene.halted()
    postgres.stop("immediate")
    scene.release()
    postgres.start()
    scene.assert_scored_once(job)


def test_a_long_step_runs_once_though_its_message_comes_twice(scene, redis):
    library = scene.ready()
    scene.worker(concurrency=2)
    scene.halt("classify")
    job = library.ask("classify")
    scene.halted()
    steps = [row[0] for row in library.sql("SELECT id FROM job_steps")]
    CeleryBroker(Settings(broker_url=redis.url)).publish("default", steps * 2)
    time.sleep(2 * LEASE)  # past the lease and the visibility timeout
    scene.release()
    scene.assert_scored_once(job)
    assert library.wait(job)["stages"][0]["attempts"] == 4


def test_a_worker_that_wakes_after_its_lease_changes_nothing(scene):
    library, sleeper = scene.ready(), scene.worker()
    scene.halt("classify")
    job = library.ask("classify")
    scene.halted()
    os.killpg(sleeper.pid, signal.SIGSTOP)
    scene.release()
    scene.worker()
    library.wait(job)
    os.killpg(sleeper.pid, signal.SIGCONT)
    eventually(lambda: '"outcome": "stopped"' in sleeper.log.read_text())
    scene.assert_scored_once(job)


def test_a_step_that_always_kills_its_process_fails_its_job(scene):
    library = scene.ready()
    scene.worker()
    scene.halt("train", fatal=True)
    job = library.ask("train", *METHOD)
    assert "lost 3 times" in library.wait(job, status=1)["error"]
    scene.release()
    assert library.ask("jobs", "retry", job["job"], "--wait")["model"] == 2


def test_a_cancel_in_mid_run_keeps_what_is_done(scene):
    library, worker = scene.ready(), scene.worker()
    scene.halt("classify", 2)
    job = library.ask("classify")
    scene.halted()
    library.run("jobs", "cancel", job["job"])
    scene.release()
    eventually(lambda: '"outcome": "stopped"' in worker.log.read_text())
    assert library.sql("SELECT count(*) FROM predictions") == [(20,)]
    scene.assert_scored_once(library.ask("jobs", "retry", job["job"]))


def test_a_bulk_run_keeps_its_model_and_an_edited_paper_stays_in_the_backlog(scene):
    library = scene.ready()
    scene.worker()
    library.train(*METHOD)
    scene.halt("classify")
    job = library.ask("classify")
    scene.halted()
    library.run("models", "promote", 2)
    library.environment["KBQ_BROKER_URL"], broker = "", library.environment["KBQ_BROKER_URL"]
    library.ingest(
        [{"id": "train-00000", "abstract": "Judge, court, verdict, statute, trial, appeal"}]
    )
    library.environment["KBQ_BROKER_URL"] = broker
    scene.release()
    assert library.wait(job)["classified"] == 72
    assert library.sql("SELECT DISTINCT model_id FROM predictions") == [(1,)]
    assert library.ask("models", "rollback")["backlog"] == 1
    assert library.ask("classify", "--wait")["classified"] == 1
    assert library.export()["train-00000"]["ranking"][0]["category"] == "law"


def test_a_damaged_model_fails_with_a_way_out(scene):
    library = scene.ready()
    scene.worker()
    where = "WHERE blob_id = (SELECT blob_id FROM models)"
    ((whole,),) = library.sql(f"SELECT data FROM blob_pieces {where}")
    library.sql(f"UPDATE blob_pieces SET data = :data {where}", data=whole[:-9])
    job = library.ask("classify")
    assert "Model 1 is damaged" in library.wait(job, status=1)["error"]
    library.sql(f"UPDATE blob_pieces SET data = :data {where}", data=whole)
    scene.assert_scored_once(library.ask("jobs", "retry", job["job"]))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_is_retried_from_where_it_stopped(library, how):
    scene = Scene(library)
    scene.halt("read", 2, inside=True)
    command = scene.command("ingest", library.write("p.jsonl", corpus.as_lines(corpus.papers(72))))
    os.kill(scene.halted(), how)
    assert command.wait(60) != 0
    assert how == signal.SIGKILL or "kbq jobs retry 1" in command.log.read_text()
    assert len(library.papers()) == 20
    job = library.ask("jobs", "retry", 1)
    assert (job["read"], job["added"], len(library.papers())) == (72, 72, 72)


def test_two_commands_may_write_at_once(library):
    shared = corpus.papers(300, "both")
    files = [
        library.write(name, corpus.as_lines(corpus.papers(300, name) + shared)) for name in "ab"
    ]
    commands = [Scene(library).command("ingest", file) for file in files]
    assert [command.wait(120) for command in commands] == [0, 0]
    assert sum(library.ask("jobs", "show", job)["added"] for job in (1, 2)) == 900
    assert len(library.papers()) == 900


def test_a_write_that_finds_no_space_fails_plainly_and_can_be_retried(embedded):
    embedded.ingest(corpus.papers(3, "first"))
    file = embedded.write(
        "p.jsonl.gz", gzip.compress(corpus.as_lines(corpus.papers(20_000)).encode())
    )
    limit = (4 << 20,) * 2
    command = embedded.spawn(
        "ingest", file, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert command.wait(120) == 1
    assert "the space on its disk" in command.log.read_text().splitlines()[-1]
    assert "Traceback" not in command.log.read_text()
    assert embedded.ask("jobs", "retry", 2)["added"] == 20_000
    assert embedded.ask("status")["papers"] == 20_003
