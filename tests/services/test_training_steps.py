"""A training is several job steps, and its model does not depend on who ran them, or when."""

import signal

import pytest

from kbq.learning.training import Plan
from tests.support.hard_corpus import HardCorpus
from tests.support.shared_libraries import copy_of, hard_library, with_hard_corpus

CORPUS = HardCorpus(5)
TRAIN, TEST = (CORPUS.papers(size, name, tail=0) for size, name in ((1200, "a"), (150, "b")))
TRAINING = ("train", "--collection", "train", "--seed", 3)
FITS = "SELECT id, attempt, finished_at FROM job_steps WHERE name = 'fit' AND state = 'done'"
KILLED_AFTER_A_FIT = f"""
import os, signal
from kbq.settings import use_one_thread
use_one_thread()
from kbq.cli.main import main
from kbq.jobs import local

def run_step(db, *arguments, run_step=local.run_step, **options):
    run_step(db, *arguments, **options)
    with db.read() as tx:
        if tx.exec_driver_sql({FITS!r}).first():
            os.kill(os.getpid(), signal.SIGKILL)

local.run_step = run_step
main()
"""


def digest(library):
    (row,) = library.sql("SELECT sha256 FROM blobs JOIN models ON blobs.id = blob_id")
    return row[0]


def stray_blobs(library):
    used = "SELECT blob_id FROM models UNION SELECT blob_id FROM encoders"
    return set(library.sql("SELECT id FROM blobs")) - set(library.sql(used))


def accuracy(library):
    return library.ask("evaluate", "--collection", "test")["accuracy"]


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    return hard_library(tmp_path_factory.mktemp("untrained"), CORPUS, TRAIN, TEST)


@pytest.fixture(scope="module")
def alone(untrained, tmp_path_factory):
    library = copy_of(untrained, tmp_path_factory.mktemp("alone"))
    library.run(*TRAINING)
    return library


@pytest.fixture(scope="module")
def killed(untrained, tmp_path_factory):
    with copy_of(untrained, tmp_path_factory.mktemp("killed")) as library:
        command = library.spawn(*TRAINING, program=("-c", KILLED_AFTER_A_FIT))
        assert command.wait(120) == -signal.SIGKILL, command.log.read_text()
    return library


def last_job(library):
    return library.ask("jobs", "list")[0]["job"]


def test_a_finished_training_leaves_none_of_its_parts(alone):
    assert len(alone.sql(FITS)) > 1
    assert stray_blobs(alone) == set()


def test_two_processes_make_the_model_that_one_does(untrained, alone, tmp_path):
    library = copy_of(untrained, tmp_path)
    library.environment["KBQ_PROCESSES"] = "2"
    library.run(*TRAINING)
    runners = library.sql("SELECT DISTINCT worker FROM job_steps WHERE name = 'fit'")
    assert len(runners) == 2
    assert (digest(library), stray_blobs(library)) == (digest(alone), set())


def test_two_workers_make_the_model_that_one_process_does(service, alone, redis):
    service.environment["KBQ_BROKER_URL"] = ""
    with_hard_corpus(service, CORPUS, TRAIN, TEST)
    service.environment["KBQ_BROKER_URL"] = redis.url
    service.start_worker()
    service.start_worker()
    service.run(*TRAINING, "--wait")
    assert len(service.sql("SELECT DISTINCT worker FROM job_steps WHERE name = 'fit'")) == 2
    assert (digest(service), stray_blobs(service)) == (digest(alone), set())


def test_a_killed_training_goes_on_without_making_any_part_again(
    killed, alone, tmp_path, monkeypatch
):
    library, made, make = copy_of(killed, tmp_path), [], Plan.make
    (done,) = library.sql(FITS)
    assert library.ask("models", "list") == []

    def noting(plan, task, numbers):
        made.extend(numbers)
        return make(plan, task, numbers)

    monkeypatch.setattr(Plan, "make", noting)
    assert library.ask("jobs", "retry", last_job(library))["active"]
    assert done in library.sql(FITS)
    assert 0 not in made
    assert len(made) == len(set(made)) > 0
    assert (digest(library), stray_blobs(library)) == (digest(alone), set())


def test_the_parts_of_an_abandoned_training_are_pruned_and_can_be_made_again(
    killed, alone, tmp_path
):
    library = copy_of(killed, tmp_path)
    job = last_job(library)
    library.run("jobs", "cancel", job)
    assert stray_blobs(library)
    library.sql("UPDATE jobs SET finished_at = '2020-01-01 00:00:00' WHERE id = :id", id=job)
    library.run("prune")
    assert stray_blobs(library) == set()
    library.run("jobs", "retry", job)
    assert (digest(library), stray_blobs(library)) == (digest(alone), set())


def test_a_scheme_that_is_loaded_anew_between_the_steps_gives_a_sound_model(
    killed, alone, tmp_path
):
    library = copy_of(killed, tmp_path)
    header, *rows = CORPUS.scheme().splitlines()
    library.load_scheme("\n".join([header, "a0,Added,Work on nothing.,", *reversed(rows), ""]))
    trained = library.ask("jobs", "retry", last_job(library))
    usual = alone.ask("models", "show", 1)["validation"]["accuracy"]
    assert trained["validation"]["accuracy"] == pytest.approx(usual, abs=0.04)
    assert accuracy(library) == pytest.approx(accuracy(alone), abs=0.04)
    ranking = library.ask("suggest", TEST[0]["abstract"])["ranking"]
    assert "a0" in [suggested["category"] for suggested in ranking]
    assert stray_blobs(library) == set()
