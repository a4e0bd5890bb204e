import json

import redis as redis_client

from kbq.settings import Settings
from tests.support import corpus
from tests.support.servers import eventually
from workers.app import create_app


def submit_pipeline(library):
    """Without --wait, as the README gives the commands."""
    library.fill()
    library.run("embed", "--encoder", "word2vec")
    library.run("train", "--collection", "train")
    return library.ask("classify", "--collection", "test")


def test_the_same_commands_give_the_same_tags_both_ways(service, embedded, postgres, redis):
    workers = [service.start_worker(), service.start_worker()]
    submit_pipeline(service)
    submit_pipeline(embedded)
    assert service.ask("evaluate", "--collection", "test")["accuracy"] == 1
    assert service.export("--collection", "test") == embedded.export("--collection", "test")
    assert len(service.ask("status")["workers"]) == 2
    service.run("worker", "--check")

    for worker in workers:
        worker.terminate()
    assert [worker.wait(60) for worker in workers] == [0, 0]
    assert "No worker" in service.error("worker", "--check")
    logs = "".join(worker.log.read_text() for worker in workers)
    entries = [json.loads(line) for line in logs.splitlines() if line.startswith("{")]
    steps = [(entry["stage"], entry["outcome"]) for entry in entries if entry["message"] == "step"]
    stages = ["read", "read", "fit encoder", "embed", "train", "classify"]
    assert sorted(steps) == sorted((stage, "done") for stage in stages)
    assert postgres.password not in logs
    assert redis.password not in logs


def test_training_waits_for_a_worker_on_its_own_queue(service):
    service.start_worker("--queues", "default")
    service.fill()
    job = service.ask("train", "--method", "tfidf-svm")
    stages = eventually(lambda: service.ask("jobs", "show", job["job"])["stages"])
    assert [(stage["queue"], stage["attempts"]) for stage in stages] == [("train", 0)]
    assert service.ingest(corpus.papers(3), "--wait")["added"] == 3
    service.start_worker("--queues", "train")
    assert service.wait(job)["model"] == 1


def test_a_job_can_be_cancelled_and_retried(service):
    service.load_scheme()
    submitted = service.run("ingest", service.write("p.jsonl", corpus.as_lines(corpus.papers(5))))
    assert "No worker is running" in submitted.stderr
    assert service.ask("jobs", "cancel", 1)["state"] == "cancelled"
    service.start_worker()
    assert service.wait({"job": 1}, status=1)["state"] == "cancelled"
    assert service.papers() == {}
    assert service.ask("jobs", "retry", 1, "--wait")["added"] == 5
    assert "nothing to retry" in service.error("jobs", "retry", 1)


def test_a_job_whose_turn_finds_it_impossible_fails_with_the_cause(service):
    service.load_scheme()
    service.ingest(corpus.papers(5, labelled=False))
    job = service.ask("train", "--method", "tfidf-svm")
    assert (job["state"], job["waiting_for"]) == ("queued", [1])
    service.start_worker()
    assert "has a label" in service.wait(job, status=1)["error"]
    assert [one["job"] for one in service.ask("status")["failed_jobs"]] == [job["job"]]


def test_a_worker_takes_json_only(service, redis):
    job = service.ingest(corpus.papers(5))
    with redis_client.Redis.from_url(redis.url) as client:
        client.flushall()
    app = create_app(Settings(broker_url=redis.url), publishing=True)
    app.send_task("kbq.run_step", [1], serializer="pickle")
    worker = service.start_worker()
    eventually(lambda: "Refusing to deserialize" in worker.log.read_text())
    assert service.wait(job)["added"] == 5
