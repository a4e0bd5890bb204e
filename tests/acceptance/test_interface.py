"""A program that follows a release's manual keeps working: what that names may only gain."""

import json

import click
import pytest

import kbq
from tests.support import corpus
from tests.support.release_answers import RELEASED
from tests.support.release_interface import commands, described, parameters, routes, signatures
from tests.support.shared_libraries import new_library

_BY_PLACE = "POSITIONAL_OR_KEYWORD"
_JOB = "job state error stages"
_GAIN = "gain.against gain.papers gain.scores gain.difference gain.interval"
_MEASURES = (
    "accuracy ranking.precision_at_1 ranking.ndcg_at_5 ranking.f1_at_5 ranking.recall_at_20 "
    "automatic.share automatic.precision automatic.recall by_language by_frequency by_level"
)
# Commands in an order in which they can run, with the keys that the manual names for each.
_NAMED_KEYS = {
    "categories list": "id name notation labels uri synonyms parents grouping retired papers "
    "primary_papers",
    "categories set --language en": "scheme version tagging language marc_field marc_source "
    "broader",
    "ingest new.jsonl --collection new": f"{_JOB} read added updated unchanged rejected "
    "unmatched_labels own_tags readings.format readings.columns",
    "train --collection train --method tfidf-svm": f"{_JOB} model active validation target "
    + " ".join(f"quality.{key}" for key in _MEASURES.split()),
    "classify": f"{_JOB} classified abstained",
    "retrain --force --margin 1": f"{_JOB} outcome reason model active_model",
    "evaluate --collection test": f"{_MEASURES} papers top3_accuracy macro_f1 tags.micro_f1 "
    "tags.macro_f1 calibration_error per_category",
    "models list": f"model state validation {_GAIN}",
    "models show 2": f"model state validation quality {_GAIN}",
    "models compare 1 2 --collection test": "models measure papers scores difference interval "
    "better by_language quality",
    "report": "findings next_steps workload rounds quality weakest audit.papers audit.tags "
    "audit.precision audit.interval audit.by_language",
    "papers count": "year language collection category name papers automatic confirmed",
    "papers list": "id title abstract language authors source categories labels tags status",
    "export --format csv --output tags.csv": "papers",
    "export --format dspace --into items.csv --output tagged.csv": "changed unchanged not_found "
    "schemes.added schemes.removed skipped.record skipped.cause",
    "users add desk --role reader": "token",
    "papers delete test-00000 --yes": "summary dry_run papers decisions",
    "collections delete test": "summary dry_run papers",
    "categories delete --scheme default --yes": "summary dry_run decisions",
}


@pytest.fixture(params=["0.1.0", "0.2.0", "0.3.0"])
def released(request):
    return _released(request.param)


def _released(version):
    return json.loads((RELEASED / f"interface-{version}.json").read_text())


def test_released_commands_take_what_they_took_and_demand_no_more(released):
    present = commands()
    assert not released["commands"].keys() - present.keys()
    for name, taken in released["commands"].items():
        now = parameters(present[name])
        assert not taken.keys() - now.keys(), name
        for key, parameter in now.items():
            then, facts = taken.get(key), described(parameter)
            assert not facts["required"] or (then and then["required"]), (name, key)
            if then:
                assert facts["takes_value"] == then["takes_value"], (name, key)
                assert facts["repeats"] >= then["repeats"], (name, key)
                for choice in then["choices"]:  # raises if it is refused
                    parameter.type.convert(choice, parameter, click.Context(present[name]))


def test_released_classes_keep_their_bases_and_can_be_called_as_before(released):
    for name, bases in released["classes"].items():
        assert name in kbq.__all__
        assert set(bases) <= {base.__name__ for base in getattr(kbq, name).__mro__}
    present = signatures()
    assert not released["signatures"].keys() - present.keys()
    for name, taken in released["signatures"].items():
        now = {one["name"]: one for one in present[name]}
        by_place = [one["name"] for one in taken if one["kind"] == _BY_PLACE]
        assert list(now)[: len(by_place)] == by_place, name
        for then in (one for one in taken if not one["kind"].startswith("VAR_")):
            assert then["name"] in now, name
            parameter = now.pop(then["name"])
            assert parameter["kind"] in (then["kind"], _BY_PLACE), (name, then)
            assert "default" not in then or parameter.get("default") == then["default"], name
        assert all("default" in one or one["kind"].startswith("VAR_") for one in now.values()), name


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])  # the first release had none
def test_released_routes_take_what_they_took_and_demand_no_more(version):
    present = routes()
    for route, taken in _released(version)["routes"].items():
        assert route in present
        assert not taken.keys() - present[route].keys(), route
        places = {name.rpartition(".")[0] for name in taken} | {"", "body"}
        for name, required in present[route].items():
            is_new_kind = name.rpartition(".")[0] not in places
            assert not required or taken.get(name) or is_new_kind, (route, name)


def test_results_have_the_keys_that_the_manual_names(tmp_path):
    library = new_library(tmp_path)
    library.fill(train=90)
    unlabelled = (paper | {"categories": None} for paper in corpus.papers(6, "new"))
    library.write("new.jsonl", corpus.as_lines(unlabelled))
    library.write("items.csv", "id,collection,dc.title\nu1,1/2,Stars\n+,1/2,New\n")
    missing = []
    for command, keys in _NAMED_KEYS.items():
        if command == "report":
            rows = library.review_sheet("--audit", 3)
            library.import_sheet([row | {"decision": "ok"} for row in rows])
        paths = set(_paths(library.ask(*command.split())))
        missing += [f"kbq {command}: {key}" for key in keys.split() if key not in paths]
    assert not missing


def test_exports_have_the_columns_and_keys_that_the_manual_names(tmp_path):
    library = new_library(tmp_path)
    library.fill()
    library.run("train", "--collection", "train", "--method", "tfidf-svm")
    library.run("classify")
    header = library.run("export", "--format", "csv").stdout.splitlines()[0]
    assert header.startswith("id,title,categories,names,score,status,reason,model,withdrawn")
    named = "id title categories ranking.score ranking.confidence status reason model withdrawn"
    assert set(named.split()) <= set(_paths(list(library.export().values())))


def _paths(value, above=""):
    """Yields each key, joined to those above it by dots. Arrays are passed through."""
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, above)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield above + key
            yield from _paths(item, f"{above}{key}.")
