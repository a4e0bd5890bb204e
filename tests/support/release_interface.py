"""Describes what programs rely on: commands, routes and the Python API.

Run `python -m tests.support.release_interface VERSION` once for each release. Until that is out,
`--replace` writes its file anew.
"""

import inspect
import json

import click

import kbq
from kbq.cli.main import cli
from kbq.http.options import Options
from kbq.http.server import create_app
from tests.support.release_answers import RELEASED


def commands(command=cli, name="kbq"):
    found = {name: command}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            found |= commands(command.get_command(context, child), f"{name} {child}")
    return found


def parameters(command):
    """Options by each of their spellings, and arguments by their places."""
    options = [one for one in command.params if isinstance(one, click.Option)]
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    by_spelling = {name: one for one in options for name in (*one.opts, *one.secondary_opts)}
    return by_spelling | {f"argument {n}": one for n, one in enumerate(arguments, 1)}


def described(parameter):
    return {
        "required": parameter.required,
        "takes_value": not getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "choices": list(getattr(parameter.type, "choices", ())),
    }


def routes():
    """Whether each input of a route is required. Annif's are not described here."""
    description = create_app(None, Options()).openapi()

    def fields(schema, place):
        if "$ref" in schema:
            schema = description["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        required = schema.get("required", ())
        found = {f"{place}.{name}": name in required for name in schema.get("properties", ())}
        for kind, ref in schema.get("discriminator", {}).get("mapping", {}).items():
            found |= fields({"$ref": ref}, kind)
        return found

    def inputs(operation):
        found = {one["name"]: one["required"] for one in operation.get("parameters", ())}
        for body in operation.get("requestBody", {}).get("content", {}).values():
            found |= fields(body["schema"], "body")
        return found

    return {
        f"{method.upper()} {path}": inputs(operation)
        for path, operations in description["paths"].items()
        for method, operation in operations.items()
    }


def signatures():
    """Of the exported classes' methods, without those that scikit-learn lends."""
    methods = {
        f"{name}.{attribute}": method
        for name in kbq.__all__
        for attribute, method in inspect.getmembers(getattr(kbq, name), inspect.isfunction)
        if method.__module__.startswith("kbq") and (attribute[0] != "_" or attribute[-2:] == "__")
    }
    return {
        name: [
            {"name": one.name, "kind": one.kind.name}
            | ({} if one.default is one.empty else {"default": repr(one.default)})
            for one in inspect.signature(method).parameters.values()
        ]
        for name, method in methods.items()
    }


@click.command()
@click.argument("version")
@click.option("--replace", is_flag=True)
def write(version, replace):
    interface = {
        "commands": {
            name: {key: described(one) for key, one in parameters(command).items()}
            for name, command in commands().items()
        },
        "routes": routes(),
        "classes": {
            name: [one.__name__ for one in getattr(kbq, name).__mro__ if one.__name__[0] != "_"]
            for name in kbq.__all__
        },
        "signatures": signatures(),
    }
    with (RELEASED / f"interface-{version}.json").open("w" if replace else "x") as file:
        file.write("{\n" + ",\n".join(map(_section, interface.items())) + "\n}\n")


def _section(item):
    """An entry to a line."""
    title, entries = item
    lines = (f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    return f'"{title}": {{\n' + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    write()
