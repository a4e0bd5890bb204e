"""What is wrong around kbq, with a server, a disk or a setting, gets one line that names it."""

import os
import resource
import secrets
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import psycopg
import pytest
import yaml

from tests.support import CHECKOUT, corpus, servers
from tests.support.library import Library
from tests.support.needs import need
from tests.support.servers import eventually, free_port


def as_owner(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def test_a_role_without_rights_is_told_so(tmp_path, postgres):
    url, role = postgres.new_database(), f"guest_{secrets.token_hex(4)}"
    as_owner(
        url,
        f"CREATE ROLE {role} LOGIN PASSWORD '{postgres.password}'",
        "REVOKE CREATE ON SCHEMA public FROM PUBLIC",
    )
    guest = Library(tmp_path, url.replace("//kbq:", f"//{role}:"))
    assert "grant this role" in guest.error("db", "upgrade")
    Library(tmp_path, url).run("db", "upgrade")
    assert "grant this role" in guest.error("status")


def test_a_connection_that_may_only_read_answers_and_refuses_to_write(tmp_path, postgres):
    url = postgres.new_database()
    Library(tmp_path, url).run("db", "upgrade")
    reader = Library(tmp_path, f"{url}?options=-c%20default_transaction_read_only%3Don")
    assert reader.ask("status")["papers"] == 0
    assert "may only read" in reader.error("categories", "load", "cs24")


def test_an_unknown_option_in_the_databases_address_is_named(tmp_path, postgres):
    message = Library(tmp_path, f"{postgres.url('postgres')}?colour=red").error("status")
    assert "colour" in message
    assert postgres.password not in message


def test_a_database_that_cannot_hold_every_letter_is_refused(tmp_path, postgres):
    latin = "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"
    as_owner(postgres.url("postgres"), latin)
    assert "createdb -E UTF8" in Library(tmp_path, postgres.url("latin")).error("db", "upgrade")


@pytest.mark.parametrize("ending", ["/abc", "/0/1", "/0?colour=red"])
def test_a_broker_address_that_cannot_work_is_named(embedded, redis, ending):
    embedded.fill(3, 3)
    embedded.environment["KBQ_BROKER_URL"] = redis.url.removesuffix("/0") + ending
    message = embedded.error("embed")
    assert "KBQ_BROKER_URL" in message
    assert redis.password not in message


def test_another_programs_broker_is_not_used(embedded, redis):
    embedded.fill(3, 3)
    with closing(servers.Redis()) as other:
        embedded.environment |= {"KBQ_BROKER_URL": redis.url, "CELERY_BROKER_URL": other.url}
        embedded.run("embed")
        assert (bool(redis.keys()), other.keys()) == (True, [])


def test_a_broker_over_tls_has_to_show_a_trusted_certificate_of_its_name(embedded):
    need("redis-server" not in servers.missing_servers(), "Redis (Debian: redis-server)")
    embedded.fill(3, 3)
    key, certificate, port = embedded.folder / "key", embedded.folder / "certificate", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kbq -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-auth-clients", "no"]
    with closing(servers.Redis(*tls, "--tls-cert-file", certificate, "--tls-key-file", key)) as own:

        def embed(host, options, status):
            url = f"rediss://:{own.password}@{host}:{port}/0{options}"
            embedded.environment["KBQ_BROKER_URL"] = url
            return embedded.run("embed", status=status).stderr

        assert "ssl_ca_certs=FILE" in embed("127.0.0.1", "", 1)
        assert "CERTIFICATE" in embed("localhost", f"?ssl_ca_certs={certificate}", 1)
        embed("127.0.0.1", f"?ssl_ca_certs={certificate}", 0)
        embed("localhost", "?ssl_cert_reqs=none", 0)


def test_compose_builds_the_image_of_every_service_that_is_behind_a_profile():
    compose = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())
    built = {name: one for name, one in compose["services"].items() if "build" in one}
    images = {one.get("image", name) for name, one in built.items() if "profiles" not in one}
    assert {one.get("image", name) for name, one in built.items()} == images


def fill_output():
    os.dup2(os.open("/dev/full", os.O_WRONLY), 1)


def test_a_full_or_closed_standard_output_leaves_no_traceback(embedded):
    embedded.fill(12, 3).train("--method", "tfidf-svm")
    embedded.run("classify")
    export, closed = ("export", "--format", "csv"), partial(os.close, 1)
    for command, spoil, status, said in (
        (("status",), fill_output, 1, "No space left"),
        (export, fill_output, 1, "No space left"),
        (export, closed, 2, "Standard output is closed"),
        (("status",), closed, 0, ""),
    ):
        process = embedded.spawn(*command, preexec_fn=spoil)
        assert process.wait() == status
        log = process.log.read_text()
        assert said in log
        assert "Traceback" not in log
        assert "Exception" not in log


def test_a_full_temporary_folder_is_named(tmp_path):
    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    command = [sys.executable, "-B", "-m", "kbq", "demo"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=leave_no_room)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "temporary" in line


def test_a_wait_for_the_lock_is_announced_and_can_be_interrupted(embedded):
    embedded.load_scheme()
    embedded.write("papers.jsonl", corpus.as_lines(corpus.papers(3)))
    with closing(sqlite3.connect(embedded.folder / "kbq.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert embedded.ask("status")["papers"] == 0
        stopped, patient = (embedded.spawn("ingest", "papers.jsonl") for _ in range(2))
        for one in (stopped, patient):
            eventually(lambda one=one: "Waiting for another command" in one.log.read_text(), 30)
        stopped.send_signal(signal.SIGINT)
        assert stopped.wait(20) == 1
        assert "Traceback" not in stopped.log.read_text()
    assert patient.wait(60) == 0
    assert embedded.ask("status")["papers"] == 3


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("status", 0),
        ("papers list", 0),
        ("papers show x", 1),
        ("classify", 1),
        ("export --format csv", 1),
        ("ingest missing.csv", 1),
        ("categories load cs24 --dry-run", 0),
        ("prune", 0),
        ("beat --once", 0),
    ],
)
def test_a_command_that_stores_nothing_leaves_no_database(embedded, command, status):
    said = embedded.run(*command.split(), status=status).stderr
    assert list(embedded.folder.iterdir()) == []
    assert "There is no library at" in said or "missing.csv" in said


def test_db_upgrade_starts_an_empty_library(embedded):
    embedded.run("db", "upgrade")
    assert embedded.run("prune").stderr == ""
    assert (embedded.folder / "kbq.db").exists()
