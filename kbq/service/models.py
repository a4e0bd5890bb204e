"""Looks up, measures, promotes and rolls back models."""

from kbq.catalog.models import evaluation, promotion, registry, targets
from kbq.catalog.tagging import report
from kbq.formats.report import report_page
from kbq.results.measures import Evaluation
from kbq.results.models import ModelDetails, ModelSummary, Promotion
from kbq.results.report import Report
from kbq.service import running
from kbq.service.arguments import Name, Number, Precision, check_recall, checked
from kbq.service.backend import Area
from kbq.service.output_files import Output, name_of


class Models(Area):
    @checked
    def listing(self, *, scheme: Name | None = None) -> list[ModelSummary]:
        """Without a scheme, those of all schemes."""
        with self._db.read() as tx:
            return registry.listing(tx, scheme)

    @checked
    def show(self, model: Number) -> ModelDetails:
        with self._db.read() as tx:
            return registry.show(tx, model)

    @checked
    def promote(self, model: Number) -> Promotion:
        with self._db.write() as tx:
            return promotion.promote(tx, model)

    @checked
    def roll_back(self, *, scheme: Name | None = None) -> Promotion:
        with self._db.write() as tx:
            return promotion.roll_back(tx, scheme)

    @checked
    def set_precision(
        self,
        precision: Precision | None,
        *,
        recall: float | None = None,
        scheme: Name | None = None,
        model: Number | None = None,
    ) -> ModelDetails:
        """None removes the target. `recall` stays as it is unless given, and 0 removes it."""
        check_recall(recall)
        with self._db.write() as tx:
            return targets.set_precision(tx, scheme, model, precision, recall)

    @checked
    def evaluate(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        model: Number | None = None,
        wait: bool = False,
    ) -> Evaluation:
        """With `wait`, once the workers have finished the jobs that they have now."""
        if wait:
            running.wait_for_workers(self._backend)
        return evaluation.evaluate(self._db, scheme, model, collection)

    @checked
    def report(self, *, scheme: Name | None = None, html: Output | None = None) -> Report:
        """On quality, the review backlog and drift. `html` gets it as one page."""
        with self._db.read() as tx:
            facts = report.report(tx, scheme)
        if html:
            with self._outputs("html") as outputs, outputs.text(html) as out:
                out.write(report_page.render(facts))
            self._backend.listener.note(f"Wrote {name_of(html)}.")
        return facts
