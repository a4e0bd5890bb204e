"""Looks up, measures, promotes and rolls back models."""

from collections.abc import Callable
from dataclasses import replace

from kbq.catalog.models import evaluation, promotion, quality, registry, target_trial, targets
from kbq.catalog.report_facts import report
from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.errors import KbqError
from kbq.formats import report as report_page
from kbq.jobs.parameters import ClassifyParams
from kbq.output_files import Output, name_of
from kbq.results.measures import Evaluation, ModelComparison
from kbq.results.models import ModelDetails, ModelSummary, Promotion, SchemeTarget, TargetTrial
from kbq.results.report import NextStep, Report
from kbq.service import jobs
from kbq.service.arguments import Name, Number, Precision, check_recall, checked
from kbq.service.backend import Area

REPORT_STYLESHEET = report_page.STYLESHEET  # the file that goes with `report_body`


class Models(Area):
    @checked
    def listing(self, *, scheme: Name | None = None) -> list[ModelSummary]:
        """List a scheme's models or, without one, those of all schemes."""
        with self._db.read() as tx:
            return registry.listing(tx, scheme)

    @checked
    def show(self, model: Number) -> ModelDetails:
        with self._db.read() as tx:
            measured = quality.on_held_out_papers(tx, registry.get(tx, model))
            return replace(registry.show(tx, model), quality=measured)

    @checked
    def compare(
        self, first: Number, second: Number, *, collection: Name | None = None, wait: bool = False
    ) -> ModelComparison:
        """Compare two models on the labelled papers that neither learnt from."""
        if wait:
            jobs.wait_for_workers(self._backend)
        return evaluation.compare(self._db, (first, second), collection)

    @checked
    def promote(self, model: Number) -> Promotion:
        with self._db.write() as tx:
            return promotion.promote(tx, model)

    @checked
    def roll_back(self, *, scheme: Name | None = None) -> Promotion:
        """A job then classifies the papers that only the outgoing model had tagged."""
        with self._db.write() as tx:
            restored = promotion.roll_back(tx, scheme)
            if not promotion.lost_tags(tx, restored.model, restored.rolled_back or 0):
                return restored
        params = ClassifyParams(scheme=restored.scheme, tagged_by=restored.rolled_back)
        try:
            job = jobs.submit(self._backend, lambda _: params, wait=False)
        except KbqError as error:  # the rollback stands
            return replace(restored, warnings=[*restored.warnings, str(error)])
        with self._db.read() as tx:
            backlog = promotion.backlog_of(tx, restored.model)
        warnings = [*restored.warnings, *filter(None, [job.error])]
        return replace(restored, backlog=backlog, classify_job=job.job, warnings=warnings)

    @checked
    def set_precision(
        self,
        precision: Precision | None,
        *,
        recall: float | None = None,
        scheme: Name | None = None,
        model: Number | None = None,
    ) -> ModelDetails | SchemeTarget:
        """Sets the scheme's target. None removes it.

        `recall` stays as it is unless given, and 0 removes it.
        """
        check_recall(recall)
        with self._db.write() as tx:
            return targets.set_precision(tx, scheme, model, precision, recall)

    @checked
    def target(self, *, scheme: Name | None = None) -> SchemeTarget:
        with self._db.read() as tx:
            row = choose_scheme_row(tx, scheme)
        return SchemeTarget(scheme=row.name, precision=row.precision, recall=row.recall)

    @checked
    def try_precision(self, precision: Precision, *, scheme: Name | None = None) -> TargetTrial:
        """Show what the active model would make automatic under this target. Nothing changes."""
        return target_trial.trial(self._db, scheme, precision)

    @checked
    def evaluate(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        model: Number | None = None,
        wait: bool = False,
    ) -> Evaluation:
        """Measure a model. With `wait`, the workers first finish the jobs that they have now."""
        if wait:
            jobs.wait_for_workers(self._backend)
        return evaluation.evaluate(self._db, scheme, model, collection)

    @checked
    def report(self, *, scheme: Name | None = None, html: Output | None = None) -> Report:
        """Say what is automatic and how right, and what waits. `html` gets it as one page."""
        with self._db.read() as tx:
            facts = report(tx, scheme)
        if html:
            with self._outputs("html") as outputs, outputs.text(html) as out:
                out.write(report_page.render(facts))
            self._backend.listener.note(f"Wrote {name_of(html)}.")
        return facts

    @checked
    def report_body(
        self, *, scheme: Name | None = None, button: Callable[[NextStep], str] | None = None
    ) -> str:
        """Render the report as one HTML element for another page, with no script or inline style.

        `button` gives the HTML that stands in place of a next step's command.
        """
        return report_page.render_body(self.report(scheme=scheme), button)
