"""Who may do what on the server, and what it refuses."""

import re
import subprocess
import sys
from ipaddress import ip_network

import httpx
import pytest
import yaml
from fastapi import Request, Response
from fastapi.routing import iter_route_contexts

from kbq.http import access
from kbq.http.options import MAX_BODY_BYTES, MAX_FAILED_SIGN_INS, MAX_TEXT_CHARACTERS
from tests.support import CHECKOUT
from tests.support.library import Library
from tests.support.servers import eventually, free_port
from tests.support.serving import serving

ROLES = (None, "reader", "reviewer", "admin")
# The least role of each route. Any other that only reads is a reader's. Any other that writes
# is at least a reviewer's. All under /admin are an admin's.
LEAST = {
    "GET /health": None,
    "GET /static/{version}/{name}": None,
    "GET /sign-in": None,
    "POST /sign-in": None,
    "POST /sign-out": None,
    "GET /review": "reviewer",
    "GET /review/concepts": "reviewer",
    "POST /try": "reader",
    "POST /jobs": "admin",
    "POST /jobs/{job}/cancel": "admin",
    "POST /jobs/{job}/retry": "admin",
    "GET /files": "reviewer",
    "GET /files/{upload}": "reviewer",
    "GET /files/{upload}/tagged": "reviewer",
    "POST /v1/projects/{project_id}/suggest": "reader",
    "POST /v1/projects/{project_id}/suggest-batch": "reader",
    "POST /v1/detect-language": "reader",
    "POST /api/suggestions": "reader",
    "POST /api/jobs": "admin",
    "POST /api/jobs/{job}/cancel": "admin",
    "GET /api/jobs/{job}/rejects": "admin",
}


def routes(site):
    return [
        (method, route.path_format)
        for route in iter_route_contexts(site.app.routes)
        for method in sorted(route.methods or ["GET"])
    ]


def is_refused(client, method, pattern):
    answer = client.request(method, re.sub(r"\{.*?\}", "1", pattern))
    assert answer.status_code < 500, (method, pattern)
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    return answer.status_code in (401, 403) or "sign-in" in answer.headers.get("Location", "")


@pytest.mark.parametrize("is_open", [False, True])
def test_every_route_with_no_token_and_with_each_role(embedded, is_open):
    with serving(embedded, open_suggest=is_open) as site:
        clients = {role: site.client(role) for role in ROLES}
        assert set(LEAST) <= {f"{method} {path}" for method, path in routes(site)}
        for method, path in routes(site):
            least = LEAST.get(f"{method} {path}", "reader" if method == "GET" else "reviewer")
            if path.startswith("/admin"):
                least = "admin"
            if is_open and path.startswith("/v1/") and not path.endswith("/learn"):
                least = None
            admitted = [role for role in ROLES if not is_refused(clients[role], method, path)]
            assert admitted == list(ROLES[ROLES.index(least) :]), (method, path)


def test_a_token_is_shown_once_and_stored_as_a_hash(library):
    token = library.ask("users", "add", "Åsa", "--role", "reviewer")["token"]
    assert "already" in library.error("users", "add", "åsa", "--role", "admin")
    [listed] = library.ask("users", "list")
    assert (listed["name"], listed["role"], "token" in listed) == ("Åsa", "reviewer", False)
    assert token[4:] not in str(library.sql("SELECT * FROM users"))
    assert "Closest: Åsa" in library.error("users", "remove", "Åsaa")
    library.run("users", "remove", "ÅSA")
    assert "no users" in library.run("users", "list").stdout


def with_sign_in(site):
    @site.app.post("/api/session")
    def start(request: Request, response: Response, token: str):
        access.sign_in(request, response, token)

    @site.app.delete("/api/session")
    def end(request: Request, response: Response):
        access.sign_out(request, response)


def test_a_session_ends_with_signing_out_with_time_and_with_its_user(library):
    with serving(library) as site:
        with_sign_in(site)
        assert "kbq users add" in site.client().get("/api/jobs").json()["detail"]

        def session():
            answer = site.client().post("/api/session", params={"token": site.token("reader")})
            assert "HttpOnly" in answer.headers["Set-Cookie"]
            client = site.client(Cookie=answer.headers["Set-Cookie"].partition(";")[0])
            assert client.get("/api/jobs").status_code == 200
            return client

        for ending in (
            lambda client: client.delete("/api/session"),
            lambda _: library.sql("UPDATE sessions SET expires_at = '2020-01-01 00:00:00'"),
            lambda _: library.run("users", "remove", "reader"),
        ):
            ending(client := session())
            assert client.get("/api/jobs").status_code == 401
        assert site.client("reader").get("/api/jobs").status_code == 401


def test_a_sign_on_header_counts_only_from_the_named_proxy(embedded):
    embedded.run("users", "add", "Åsa", "--role", "reader")
    named = [("X-User", "åsa".encode())]
    with serving(embedded, user_header="X-User", proxies=[ip_network("127.0.0.1")]) as site:
        client = site.client()
        assert client.get("/api/jobs", headers=named).status_code == 200
        assert client.post("/api/jobs/1/cancel", headers=named).status_code == 403
        assert client.get("/api/jobs", headers={"X-User": "nobody"}).status_code == 403
        assert client.get("/api/jobs", headers=named * 2).status_code == 401
    with serving(embedded, user_header="X-User", proxies=[ip_network("192.0.2.0/24")]) as site:
        forwarded = [*named, ("X-Forwarded-For", "192.0.2.1")]
        assert site.client().get("/api/jobs", headers=forwarded).status_code == 401
    assert "--proxy" in embedded.run("serve", "--user-header", "X-User", status=2).stderr


def test_other_sites_and_other_host_names_are_refused(embedded):
    shop = "https://deposit.example.org"
    with serving(embedded, host_names=["kbq.example.org"], origins=[shop]) as site:
        client = site.client("admin")

        def status(path="/api/jobs/1/cancel", **headers):
            return client.post(path, headers=headers).status_code

        assert status() == status(Origin=site.url) == status(Host="KBQ.example.org:443") == 404
        assert status(Host="other.example") == status(Host="localhost.example") == 400
        assert status(Origin="null") == status(Origin=shop) == 403
        assert status(**{"Sec-Fetch-Site": "same-site"}) == 403
        assert status("/v1/detect-language", Origin="https://other.example") == 403

        question = {"json": {"text": "", "languages": ["en"]}, "headers": {"Origin": shop}}
        shared = client.post("/v1/detect-language", **question)
        assert (shared.status_code, shared.headers["Access-Control-Allow-Origin"]) == (200, shop)
        key = site.service.users.start_session(site.token("admin"))
        browser = site.client(Cookie=f"kbq_session_{site.service.users.realm()}={key}")
        assert browser.get("/jobs").status_code == 200
        assert site.client(Cookie=f"kbq_session={key}").get("/jobs").status_code == 303
        assert browser.post("/v1/detect-language", **question).status_code == 401


def test_past_a_limit_a_request_is_refused(embedded):
    with serving(embedded, proxies=[ip_network("127.0.0.1")]) as site:
        client = site.client("reader")
        as_json = {"Content-Type": "application/json"}
        for body in (b" " * (MAX_BODY_BYTES + 1), iter([b" " * MAX_BODY_BYTES, b" "])):
            answer = client.post("/api/suggestions", content=body, headers=as_json)
            assert (answer.status_code, answer.json()["status"]) == (413, 413)
        long = client.post("/api/suggestions", json={"text": "a" * (MAX_TEXT_CHARACTERS + 1)})
        assert (long.status_code, len(long.content) < 300) == (400, True)

        wrong = site.client(Authorization="Bearer wrong")
        statuses = [wrong.get("/api/jobs").status_code for _ in range(MAX_FAILED_SIGN_INS + 1)]
        assert statuses == [401] * MAX_FAILED_SIGN_INS + [429]
        assert client.get("/api/jobs").status_code == 200  # its token had worked from here before
        new = site.client("admin")
        assert 0 < int(new.get("/api/jobs").headers["Retry-After"]) <= 60
        assert new.get("/api/jobs", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 200


def test_the_demo_serves_papers_to_review_and_its_log_has_no_token(embedded):
    demo = embedded.spawn("demo", "--serve", "--port", 0)
    eventually(lambda: "is ready at" in demo.log.read_text() or demo.poll() is not None)
    token = re.search(r"^kbq_\w+$", demo.log.read_text(), re.MULTILINE)[0]
    url = re.search(r"is ready at (http://127\.0\.0\.1:\d+)", demo.log.read_text())[1]
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        waiting = client.get("/api/papers", params={"status": "review", "collection": "incoming"})
        assert len(waiting.json()["items"]) >= 5
        assert client.get(f"/api/papers/{token}?token={token}").status_code == 404
    assert "Choose another --host" in embedded.error("serve", "--port", url.rpartition(":")[2])
    library = re.search("^KBQ_DATABASE_URL=(.*)", demo.log.read_text(), re.MULTILINE)[1]
    assert [user["name"] for user in Library(embedded.folder, library).ask("users", "list")] == [
        "demo"
    ]
    demo.terminate()
    assert demo.wait(30) == 0
    log = demo.log.read_text().partition("is ready at")[2]
    assert '"route": "/api/papers/{paper}", "status": 404' in log
    assert token not in log
    assert "The scratch database is gone" in log


def test_the_compose_files_server_starts_and_its_health_check_follows_it(embedded):
    compose = (CHECKOUT / "docker-compose.yml").read_text()
    compose = compose.replace("8000", str(free_port())).replace("0.0.0.0", "127.0.0.1")
    service = yaml.safe_load(compose.replace("${KBQ_SERVE_OPTIONS:-}", ""))["services"]["server"]
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    check = [sys.executable, *service["healthcheck"]["test"][2:]]
    assert subprocess.run(check, capture_output=True, check=False).returncode == 1
    server = embedded.spawn(*service["command"].split())
    eventually(lambda: "is ready at" in server.log.read_text() or server.poll() is not None)
    subprocess.run(check, check=True)
