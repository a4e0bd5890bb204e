"""`/api`, its description, and what the operator sees."""

import multiprocessing
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from kbq.db.engine import Database
from tests.support import corpus
from tests.support.servers import eventually
from tests.support.serving import serving

TRAIN = {"kind": "train", "collection": "train", "method": "tfidf-svm"}


def every(client, path, **query):
    items, after = [], {}
    while True:
        page = client.get(path, params={"limit": 2, **query, **after}).json()
        items += page["items"]
        if page["next"] is None:
            return items
        after = {"after": page["next"]}


def submit(client, **job):
    answer = client.post("/api/jobs", json=job)
    assert answer.status_code == 202, answer.text
    return answer.headers["Location"]


def ended(client, place):
    eventually(lambda: client.get(place).json()["finished_at"])
    return client.get(place).json()


def test_lists_come_in_pages_with_the_keys_of_the_commands(embedded):
    embedded.fill(test=6).train("--method", "tfidf-svm")
    embedded.ingest([{"id": "10.1000/a b", "title": "A comet"}], "--collection", "test")
    embedded.run("classify")
    with serving(embedded) as site:
        client = site.client("reader")
        papers = every(client, "/api/papers", collection="test")
        assert papers == list(embedded.papers("--collection", "test").values())
        assert every(client, "/api/categories") == embedded.ask("categories", "list")
        assert every(client, "/api/jobs") == embedded.ask("jobs", "list")
        shown = client.get("/api/papers/10.1000/a%20b").json()
        assert shown == embedded.ask("papers", "show", "10.1000/a b")
        assert client.get("/api/categories/Biology").json()["id"] == "bio"
        hits = client.get("/api/category-search", params={"text": "juris"}).json()
        assert [hit["id"] for hit in hits] == ["law"]
        suggested = client.post("/api/suggestions", json={"text": "A comet", "explain": True})
        assert suggested.json() == embedded.ask("suggest", "A comet", "--explain")
        assert client.get("/api/status").json()["papers"] == 67

        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
        assert samples["kbq_papers",] == 67
        assert samples["kbq_http_requests_total", "GET", "/api/papers", "200"] == 4


def test_a_decision_carries_its_users_name(library):
    library.fill(test=3).train("--method", "tfidf-svm")
    with serving(library) as site:
        ada, bo = site.client("reviewer", "ada"), site.client("reviewer", "bo")

        def decide(client, paper, *categories, **more):
            sent = {"paper": f"test-0000{paper}", "categories": categories, **more}
            return client.post("/api/decisions", json=sent)

        assert [decide(ada, 0, "Law").json()["recorded"] for _ in range(2)] == [True, False]
        assert decide(bo, 0, "bio").status_code == 409
        assert decide(bo, 1, "alchemy").status_code == decide(bo, 9, "bio").status_code == 404
        assert decide(bo, 0, "bio", overrule=True).status_code == decide(bo, 1).status_code == 200
        logged = every(ada, "/api/decisions")
        assert [(o["paper"], o["kind"], o["categories"], o["decided_by"]) for o in logged] == [
            ("test-00000", "decision", ["law"], "ada"),
            ("test-00000", "conflict", ["bio"], "bo"),
            ("test-00000", "decision", ["bio"], "bo"),
            ("test-00001", "decision", [], "bo"),
        ]
    assert library.export()["test-00000"]["categories"] == ["bio"]


def test_readers_are_answered_while_many_decisions_wait_for_a_lock(embedded):
    embedded.fill(train=20, test=1)
    db = Database(embedded.environment["KBQ_DATABASE_URL"])
    with closing(db), serving(embedded) as site, ThreadPoolExecutor(20) as pool:
        client = site.client("reviewer")
        sent = [{"paper": paper, "categories": ["law"]} for paper in embedded.papers()][:20]
        with db.write():
            waiting = [pool.submit(client.post, "/api/decisions", json=one) for one in sent]
            eventually(lambda: site.service._backend.connect().engine.pool.checkedout() >= 20, 30)
            assert client.get("/health").status_code == 200
        assert [one.result().status_code for one in waiting] == [200] * 20


def test_without_a_broker_jobs_run_in_order_in_a_process_that_ends(embedded):
    embedded.load_scheme()
    with serving(embedded) as site:
        client = site.client("admin")
        papers = [*corpus.papers(60, "train"), {"id": "empty"}]
        places = [
            submit(client, kind="ingest", papers=papers, collection="train"),
            submit(client, **TRAIN),
            submit(client, kind="classify"),
            submit(client, kind="retrain", force=True),
        ]
        assert client.post(f"{places[3]}/cancel").json()["state"] == "cancelled"
        ingest, train, classify = (ended(client, place) for place in places[:3])
        assert (ingest["added"], train["active"], classify["classified"]) == (60, True, 60)
        assert "no title" in client.get(f"{places[0]}/rejects").json()[0]["cause"]
        assert client.post(f"{places[0]}/cancel").status_code == 409
        eventually(lambda: not multiprocessing.active_children())
        for named in ({"files": ["scheme.csv"]}, {"papers": [{"title": "a", "file": "a.pdf"}]}):
            assert client.post("/api/jobs", json={"kind": "ingest", **named}).status_code == 400
        left = submit(client, **TRAIN)
    with serving(embedded) as site:
        assert ended(site.client("reader"), left)["state"] == "done"


def test_with_a_broker_jobs_go_to_the_workers_and_an_outage_is_a_503(service, postgres):
    service.load_scheme()
    with serving(service) as site:
        client = site.client("admin")
        place = submit(client, kind="ingest", papers=corpus.papers(3))
        assert (client.get(place).json()["state"], multiprocessing.active_children()) == (
            "queued",
            [],
        )
        postgres.stop()
        try:
            down = [site.client().get("/health"), client.get(place), client.get("/v1/projects")]
        finally:
            postgres.start()
        assert [answer.json()["status"] for answer in down] == [503] * 3
        assert str(postgres.port) not in down[0].text
        assert site.client().get("/health").json() == {"status": "ok"}
        service.start_worker()
        assert ended(client, place)["added"] == 3


def test_schemathesis_finds_the_server_as_it_is_described(embedded, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # a job that it makes up may name a neural encoder
    embedded.fill(test=3).train("--method", "tfidf-svm")
    embedded.run("classify")
    embedded.decide("test-00000", "bio")
    embedded.write(
        "schemathesis.toml",
        """
        [parameters]
        "path.paper" = "test-00000"
        "path.category" = "bio"
        "path.job" = 3
        "body.paper" = "test-00001"
        """,
    )
    with serving(embedded) as site:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {site.token('admin')}"]
        command += ["--seed=1", "--max-examples=5", "--phases=examples,fuzzing", "--no-shrink"]
        done = subprocess.run(command, cwd=embedded.folder, capture_output=True, text=True)
    assert done.returncode == 0, re.sub(r"(.{500}).+", r"\1", done.stdout + done.stderr)
