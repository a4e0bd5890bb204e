"""A program written against a release keeps working: its interface may only gain."""

import json

import click
import pytest

import kbq
from tests import servers
from tests.conftest import need
from tests.release_answers import RELEASED
from tests.release_interface import commands, described, parameters, routes, shape, signatures
from tests.release_tour import tour
from tests.shared_libraries import new_library

_BY_PLACE = "POSITIONAL_OR_KEYWORD"
# `Library` is documented to return what --json prints, where 0.1.0 gave a job's times as objects.
_CORRECTED = {"datetime": "text"}


@pytest.fixture(params=["0.1.0", "0.2.0"])
def released(request):
    return _released(request.param)


def _released(version):
    return json.loads((RELEASED / f"interface-{version}.json").read_text())


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need("redis-server" not in servers.missing_servers(), "Redis (Debian: redis-server)")
    redis = servers.Redis()
    try:
        return tour(new_library(tmp_path_factory.mktemp("tour")), redis.url)
    finally:
        redis.stop()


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


def test_released_routes_take_what_they_took_and_demand_no_more():
    present = routes()
    for route, taken in _released("0.2.0")["routes"].items():
        assert route in present
        assert not taken.keys() - present[route].keys(), route
        places = {name.rpartition(".")[0] for name in taken} | {"", "body"}
        for name, required in present[route].items():
            is_new_kind = name.rpartition(".")[0] not in places
            assert not required or taken.get(name) or is_new_kind, (route, name)


def test_results_keep_their_keys_and_their_kinds_of_value(released, results):
    broken = []
    for name, paths in released["results"].items():
        now = shape(results[name])
        for path, then in paths.items():
            kinds = _CORRECTED.get(then, then)
            if path not in now:
                broken.append(f"{name}: {path} is gone")
            elif kinds and now[path] != kinds:
                broken.append(f"{name}: {path} was {kinds}, and is {now[path] or 'null'}")
    assert not broken, "\n".join(broken)


def test_every_released_command_with_json_has_its_result_frozen(released):
    frozen = {f"kbq {name.partition(':')[0]}" for name in released["results"]}
    assert {name for name, taken in released["commands"].items() if "--json" in taken} <= frozen
