"""Below the CLI, a message names an option as `name=`, and each door spells that its own way."""

import ast
import re

import pytest

import kbq
from kbq.cli.display import as_flags
from tests.support import CHECKOUT, corpus
from tests.support.release_interface import commands

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def texts_in(source):
    """Each string but the docstrings, with the fixed parts of an f-string joined."""
    nodes = list(ast.walk(ast.parse(source)))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(
                one.value if isinstance(one, ast.Constant) else "X" for one in node.values
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def flags_in(text):
    return FLAG.findall(re.sub("`kbq [^`]*`", "", text))


@pytest.fixture(scope="module")
def texts():
    files = [path for folder in ("kbq", "workers") for path in (CHECKOUT / folder).rglob("*.py")]
    return [
        (path.relative_to(CHECKOUT).as_posix(), text)
        for path in files
        for text in texts_in(path.read_text())
    ]


def test_no_message_below_the_cli_names_a_flag(texts):
    (sample,) = texts_in('m = f"Use --model, or run `kbq embed --encoder {kind} --refit`."')
    assert flags_in(sample) == ["--model"]
    assert [one for one in texts if flags_in(one[1]) and not one[0].startswith("kbq/cli/")] == []


def test_every_option_that_a_message_names_exists(texts):
    options = (param for command in commands().values() for param in command.params)
    known = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    markers = {found for _, text in texts for found in re.findall("`[a-z_]+=[A-Z]*`", text)}
    assert "`overrule=`" in markers
    assert {as_flags(marker).split()[0] for marker in markers} <= known


def test_a_warning_stored_with_a_job_is_spelt_by_the_door_that_shows_it(embedded):
    odd = {"id": "odd", "title": "On `overrule=` in titles"}
    with kbq.Library(embedded.folder / "kbq.db") as script:
        job = script.add_papers([odd, *corpus.papers(1, labelled=False), *[{"id": "bad"}] * 11])
    assert "`rejects=FILE` saves" in job["warnings"][-1]
    assert "--rejects FILE saves" in embedded.ask("jobs", "show", 1)["warnings"][-1]
    assert "--rejects FILE saves" in embedded.run("jobs", "show", 1).stderr
    assert embedded.papers()["odd"]["title"] == odd["title"]


def test_an_error_is_spelt_by_the_door_that_raises_it(embedded):
    message = "The method tfidf-svm uses no encoder. Leave out {}."
    result = embedded.run("train", "--method", "tfidf-svm", "--encoder", "doc2vec", status=2)
    assert message.format("--encoder") in result.stderr
    refused = pytest.raises(kbq.BadInputError, match=message.format("`encoder=`"))
    with kbq.Library(embedded.folder / "kbq.db") as script, refused:
        script.train(method="tfidf-svm", encoder="doc2vec")
