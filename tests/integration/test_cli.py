import socket
import subprocess
import sys

import pytest

from kbq.cli.main import cli
from tests.support import corpus
from tests.support.library import Library
from tests.support.servers import free_port


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "kbq", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "sklearn", "gensim", "sqlalchemy", "celery"}


@pytest.mark.parametrize("command", cli.list_commands(None))
def test_every_command_has_help(embedded, command):
    assert f"Usage: kbq {command}" in embedded.run(command, "--help").stdout


@pytest.mark.parametrize(
    ("group", "command"),
    [("categories", "derive"), ("models", "export"), ("models", "import"), ("papers", "doubts")],
)
def test_the_first_help_leads_to_commands_that_a_groups_name_does_not(embedded, group, command):
    listed = embedded.run("--help").stdout
    assert command in next(line for line in listed.splitlines() if line.startswith(f"  {group} "))
    embedded.run(group, command, "--help")


def test_the_demo_shows_its_commands_and_leaves_the_library_alone(embedded):
    output = embedded.run("demo").stdout
    assert "model-written" in output
    assert "$ kbq classify\nClassified " in output
    assert ",automatic," in output.partition("$ kbq export")[2]
    assert list(embedded.folder.iterdir()) == []


def test_each_missing_piece_names_the_next_command(library):
    assert "kbq categories load" in library.error("train")
    assert "kbq ingest" in library.error("embed")
    library.load_scheme()
    assert "kbq ingest" in library.error("train")
    library.ingest(corpus.papers(6, labelled=False))
    assert "has a label" in library.error("train", "--method", "tfidf-svm")
    library.ingest(corpus.papers(6, "law", ["law"]))
    assert "one category only" in library.error("train", "--method", "tfidf-svm")
    for command in (["classify"], ["evaluate"], ["suggest", "x"], ["export", "--format", "csv"]):
        assert "kbq train" in library.error(*command)
    assert len(library.ask("jobs", "list")) == 2


def test_unknown_names_get_one_helpful_line(library):
    library.fill().train()
    assert "Closest: test" in library.error("classify", "--collection", "tset")
    assert "Closest: astro" in library.error("categories", "show", "astor")
    assert "no paper" in library.error("papers", "show", "nothing")
    assert "no model 9" in library.error("models", "show", 9)
    assert "no job 9" in library.error("jobs", "show", 9)
    assert "Unknown scheme" in library.error("train", "--scheme", "other")
    assert "kbq classify" in library.error("export", "--format", "csv")
    assert "no setting" in library.run("train", "--setting", "depth=3", status=2).stderr
    library.run("jobs", "show", 10**30, status=2)


def test_a_mistyped_command_gets_the_closest_one(embedded):
    assert "Did you mean 'classify'?" in embedded.run("clasify", status=2).stderr


def test_a_groups_help_has_each_commands_whole_first_sentence(embedded):
    listed = " ".join(embedded.run("review", "--help").stdout.split("Commands:")[1].split())
    assert "the most useful first. import" in listed
    assert "..." not in listed


@pytest.mark.parametrize("command", ["train", "jobs show 1"])
def test_without_a_library_the_first_command_is_named_once(embedded, command):
    said = embedded.error(*command.split())
    assert (said.count("kbq categories load"), said.count("KBQ_DATABASE_URL")) == (1, 1)


@pytest.mark.parametrize("tagging", ["primary", "equal"])
def test_primary_papers_are_counted_only_where_papers_have_a_primary(embedded, tagging):
    embedded.load_scheme(corpus.SCHEME, "--tagging", tagging)
    for command in (["list"], ["show", "astro"]):
        assert ("primary" in embedded.run("categories", *command).stdout) == (tagging == "primary")


def test_a_scheme_of_one_category_cannot_be_trained(embedded):
    embedded.load_scheme("id,name\nlaw,Law\n")
    embedded.ingest(corpus.papers(6))
    assert "one category only" in embedded.error("train")


def test_a_database_that_is_down_is_named_without_its_password(tmp_path):
    url = f"postgresql://kbq:hunter2@127.0.0.1:{free_port()}/kbq"
    message = Library(tmp_path, url).error("status")
    assert "kbq:***@127.0.0.1" in message
    assert "hunter2" not in message


def test_a_broker_that_never_answers_is_given_up_and_no_job_is_left(embedded):
    embedded.fill()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1]
        embedded.environment["KBQ_BROKER_URL"] = f"redis://:hunter2@127.0.0.1:{port}/0"
        message = embedded.error("embed")
    assert "Cannot use the broker" in message
    assert "hunter2" not in message + embedded.run("status").output
    assert len(embedded.ask("jobs", "list")) == 2


def test_a_file_that_is_no_database_is_left_alone(embedded):
    embedded.write("kbq.db", "my notes " * 200)
    assert "not a database" in embedded.error("status")
    assert (embedded.folder / "kbq.db").read_text() == "my notes " * 200


def test_text_from_files_is_not_obeyed_by_the_terminal(embedded):
    embedded.ingest([{"id": "a", "title": "[red]Stars[/red] \x1b[2J :smile:"}])
    output = embedded.run("papers", "list").stdout
    assert "[red]Stars[/red]" in output
    assert ":smile:" in output
    assert "\x1b" not in output


def test_reports_read_well_without_json(embedded):
    embedded.fill().train()
    embedded.run("classify")
    expected = {
        "status": "train (60), test (12)",
        "jobs list": "classify",
        "jobs show 4": "Classified 72 papers with model 1.",
        "models list": "active",
        "models show 1": "held-out papers",
        "categories list": "Astronomy",
        "categories show bio": "life science",
        "papers show test-00000": "Astronomy",
        "evaluate": "95% interval",
        "suggest judge": "Law",
    }
    for command, words in expected.items():
        assert words in embedded.run(*command.split()).stdout
