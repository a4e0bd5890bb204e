"""`kbq models export` and `kbq models import`."""

from pathlib import Path

import click

from kbq.cli import display, measures
from kbq.cli.app import NAME, NUMBER, App, reports
from kbq.cli.outcomes import promise
from kbq.errors import counted
from kbq.results.model_files import ExportedModel, ImportedModel

_file_argument = click.argument("file", type=click.Path(path_type=Path, readable=False))


@click.command("export")
@click.argument("model_id", metavar="ID", type=NUMBER)
@_file_argument
@reports
def export_model(app: App, model_id: int, file: Path) -> None:
    """Write a model, its scheme and its encoder to a file for another library.

    The file is a zip archive. It names no record, and its README.md says what can be inferred.
    """
    app.show(app.service.model_files.export(model_id, file), _print_exported)


@click.command("import")
@_file_argument
@click.option("--scheme", type=NAME, help="Made if it is lacking. Default: its name in the file.")
@reports
def import_model(app: App, file: Path, scheme: str | None) -> None:
    """Take a model from another library's file, and try it on your own labels.

    Its tags go to review until it has kept the precision target on those.
    """
    app.show(app.service.model_files.load(file, scheme=scheme), _print_imported)


def _print_exported(done: ExportedModel) -> None:
    display.note(
        f"Wrote model {done.model} to {done.file} ({done.bytes / 1e6:.1f} MB). "
        "Before you share it, read in its README.md what can be inferred about your records."
    )


def _print_imported(model: ImportedModel) -> None:
    scheme = f'the {"new " if model.new_scheme else ""}scheme "{model.scheme}"'
    state = "It is active." if model.active else f"To use it: kbq models promote {model.model}"
    display.say(f"Imported model {model.model} ({model.method}) for {scheme}. {state}")
    known, quality = counted(model.known_papers, "labelled paper"), model.quality
    display.facts(
        {
            "learnt from": counted(model.data.papers, "labelled paper"),
            "languages": model.data.languages,
            "accuracy at home": measures.held_out_accuracy(model.card.validation),
            "accuracy here": measures.held_out_accuracy(model.validation),
            "left out": f"{known} that it learnt from" if model.known_papers else None,
            "precision target": promise(model.target),
            **(measures.automatic_facts(quality.automatic, quality.tagging) if quality else {}),
        }
    )
    if model.target and model.target.outcome != "met":
        display.say("As you ingest or review more labelled papers, `kbq classify` tries it again.")
