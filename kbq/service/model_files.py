"""Writes a model to a file, and takes one from another library."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from kbq.archives import DamagedError
from kbq.catalog.models import exporting, importing, quality, registry
from kbq.catalog.schemes import model_schemes
from kbq.db import labels, models, papers
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, KbqError, counted, naming_errors
from kbq.formats import model_files
from kbq.formats.model_files import ModelFile
from kbq.jobs import prove
from kbq.output_files import Output, name_of
from kbq.records import Json
from kbq.results.jobs import State
from kbq.results.model_files import ExportedModel, ImportedModel
from kbq.service import jobs
from kbq.service.arguments import Name, Number, check_precision, check_recall, checked, clean_name
from kbq.service.backend import Area
from kbq.service.categories import check_digits, given_settings


class ModelFiles(Area):
    @checked
    def export(self, model: Number, file: Output) -> ExportedModel:
        """Writes the model with its scheme, its encoder and a card, and without any record."""
        with self._outputs("file") as outputs:
            outputs.check(file)
            contents = exporting.contents_of(self._db, model)
            with outputs.binary(file) as stream:
                size = model_files.write(stream, contents)
        card, warnings = contents.card, []
        if card.erased_papers:
            warnings.append(
                f"The model learnt from {counted(card.erased_papers, 'paper')} that you have "
                "deleted since, and the file has what it learnt. Run `kbq train` to forget them."
            )
        return ExportedModel(
            model=model, file=name_of(file), bytes=size, card=card, warnings=warnings
        )

    @checked
    def load(self, file: Path, *, scheme: Name | None = None) -> ImportedModel:
        """Imports a model, and tries it on the library's labels before it answers.

        `scheme` is by default the name that the scheme had at home. It is made if it is lacking.
        """
        with naming_errors(name_of(file)), threadpool_limits(1):
            contents = _with_checked_settings(model_files.read(file))
            waiting = [importing.checked(contents)]
        card, stored = contents.card, list[importing.Stored]()
        del contents  # the job loads the model again, so no copy is held meanwhile

        def store(tx: Tx, job_id: int) -> int:
            stored.append(importing.store(tx, waiting.pop(), scheme or card.scheme, job_id))
            return stored[0].model

        job = jobs.launch(
            self._backend.without_workers(),
            lambda tx, embedded: prove.record(tx, partial(store, tx), embedded=embedded),
            wait=True,
        )
        model_id, is_new, warnings = stored[0]
        if job.state != State.DONE:
            raise KbqError(
                f"Model {model_id} was imported, but job {job.job} could not try it on your "
                f"labels. {job.error or 'It was cancelled.'} `kbq jobs retry {job.job}` goes on."
            )
        with self._db.read() as tx:
            model = registry.get(tx, model_id)
            shown = replace(
                registry.show(tx, model_id), quality=quality.on_held_out_papers(tx, model)
            )
            known = papers.count(tx, labels.labelled(model.scheme_id), models.learnt_from(model_id))
        return ImportedModel(
            **vars(shown),
            active=model.state == "active",
            new_scheme=is_new,
            known_papers=known,
            card=card,
            warnings=warnings,
        )


def _with_checked_settings(contents: ModelFile) -> ModelFile:
    """They must pass as an admin's would. To have no precision target is for the admin to say."""
    given: Json = {name: contents.scheme.settings.get(name) for name in model_schemes.SETTINGS}
    digits, precision, recall = map(contents.scheme.settings.get, model_schemes.NUMBERS)
    try:
        settings, name = given_settings(**given), clean_name(contents.card.scheme)
        check_recall(recall)
        settings["digits"] = check_digits(digits)
        if precision is not None:
            settings |= {"precision": check_precision(precision), "recall": recall or None}
    except (ArgumentError, TypeError, AttributeError) as error:
        raise DamagedError("its scheme has an impossible name or setting") from error
    return replace(
        contents,
        card=replace(contents.card, scheme=name),
        scheme=replace(contents.scheme, settings=settings),
    )
