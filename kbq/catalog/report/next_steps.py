"""What a library should do next. No step changes its catalogue."""

import math
import shlex
from collections.abc import Iterator
from datetime import datetime

from kbq import languages
from kbq.catalog.report.findings import TELLING_SAMPLE
from kbq.errors import counted
from kbq.learning.training import MIN_TO_VALIDATE
from kbq.results.measures import UNKNOWN_LANGUAGE
from kbq.results.models import ModelDetails
from kbq.results.report import NextStep, Report

_LEAST_USEFUL_TARGET = 0.7
_DRIFT = 0.05  # by which the mean score must have fallen
_ENOUGH_PAPERS = 100  # to speak of a drift
_NOTABLE_LANGUAGE = 0.02  # its share of the held-out papers

_Step = tuple[str, str, str]  # its kind, why, and the command
_REVIEW = "`kbq review export sheet.xlsx`"
_RETRAIN = "`kbq retrain`"
_USUAL_TARGETS = {"primary": 0.9, "equal": 0.8}


def next_steps(
    report: Report, last_decided: datetime | None, *, name_the_scheme: bool
) -> list[NextStep]:
    """The most pressing first."""
    steps = []
    for kind, text, command in _steps(report, last_decided):
        if name_the_scheme and kind not in ("ingest", "refused"):
            command = f"`kbq {command[5:-1]} --scheme {shlex.quote(report.scheme)}`"
        steps.append(NextStep(kind=kind, text=text, command=command[1:-1]))
    return steps


def _steps(report: Report, last_decided: datetime | None) -> Iterator[_Step]:
    if not report.papers:
        yield "ingest", "Load your papers, with the subjects that they have.", "`kbq ingest FILE`"
    elif report.model is None:
        source = (
            f"the {counted(report.labelled, 'paper')} with subjects"
            if report.labelled
            else "the categories' names and descriptions, since no paper has subjects yet"
        )
        command = f"`kbq train --precision {_USUAL_TARGETS[report.tagging]}`"
        yield "train", f"Train a first model on {source}.", command
    else:
        yield from _for_the_catalogue(report, report.model)
        yield from _for_the_backlog(report, report.model, last_decided)
        yield from _for_the_model(report, report.model)


def _for_the_catalogue(report: Report, model: ModelDetails) -> Iterator[_Step]:
    """What stands between wrong tags and the catalogue."""
    audit, target = report.audit, model.target
    if target is None and model.data.papers:
        yield (
            "set target",
            "Set a precision target before you export tags, so that doubtful ones go to review.",
            f"`kbq models precision {_USUAL_TARGETS[report.tagging]}`",
        )
    if audit and target and target.outcome == "met":
        shares = {"automatic tags": audit, "automatic first tags in first place": audit.primary}
        shares |= {
            f"automatic tags in {languages.name_of(code)}": one
            for code, one in audit.by_language.items()
            if code != UNKNOWN_LANGUAGE
        }
        missed = (
            (k, one) for k, one in shares.items() if one and one.interval[1] < target.precision
        )
        if worst := next(missed, None):
            yield (
                "target missed",
                f"Reviewers kept {worst[1].precision:.0%} of the {worst[0]}, clearly under the "
                f"target of {100 * target.precision:g}%. Hold back exports, and check a new sample "
                "after the next retraining.",
                "`kbq review export sheet.xlsx --audit 50`",
            )
    if (model.data.tagging or "primary") != report.tagging:
        yield (
            "tagging changed",
            f"The scheme's tagging is now {report.tagging}, which the model has yet to learn.",
            _RETRAIN,
        )


def _for_the_backlog(
    report: Report, model: ModelDetails, last_decided: datetime | None
) -> Iterator[_Step]:
    work, audit, newest = report.workload, report.audit, report.models[-1]
    # Retraining on the same decisions would be skipped.
    tried = newest.state in ("refused", "rolled back") and not (
        last_decided and last_decided > newest.created_at
    )
    if tried and newest.state == "refused":
        why = f"Retraining made a worse model, so model {model.model} stays. Look for wrong labels."
        yield "refused", why, f"`kbq models show {newest.model}`"
    if report.unlearnt_decisions and not tried:
        decided = counted(report.unlearnt_decisions, "decision")
        yield "retrain", f"Let the model learn from {decided}.", _RETRAIN
    elif _could_now_be_measured(report, model) and newest.model == model.model:
        labelled = counted(report.labelled, "paper")
        yield "retrain", f"Let the model learn from the {labelled} with subjects.", _RETRAIN
    elif work.unclassified:  # retraining does that too
        unread = counted(work.unclassified, "paper")
        yield "classify", f"Tag the {unread} that kbq has yet to read.", "`kbq classify`"
    if work.waiting:
        waiting = counted(work.waiting, "waiting paper")
        yield "review", f"Review the {waiting}. Those that teach kbq most come first.", _REVIEW
    audited = audit.papers if audit else 0
    if work.automatic and audited < TELLING_SAMPLE:
        yield (
            "audit",
            "Have a sample of the automatic tags checked, to see how right they are in practice.",
            f"`kbq review export sheet.xlsx --audit {min(50, work.automatic)}`",
        )


def _could_now_be_measured(report: Report, model: ModelDetails) -> bool:
    return not model.data.collection and model.data.papers < MIN_TO_VALIDATE <= report.labelled


def _for_the_model(report: Report, model: ModelDetails) -> Iterator[_Step]:
    target, quality, drift = model.target, report.quality, report.drift
    if quality is None or (target and target.outcome == "too few labels"):
        needed = max(MIN_TO_VALIDATE, target.labels_needed if target else 0)
        if report.labelled < needed:
            yield (
                "label",
                f"Have more papers reviewed: measuring the model takes at least {needed:,}.",
                _REVIEW,
            )
    elif target and target.outcome == "unreachable":
        within_reach = math.floor(20 * (target.best_lower_bound or 0)) / 20
        if _LEAST_USEFUL_TARGET <= within_reach < target.precision:
            yield (
                "lower target",
                f"The target is out of reach. Add labels or, if you can accept up to "
                f"{1 - within_reach:.0%} wrong tags, try a lower one.",
                f"`kbq models precision {within_reach:g}`",
            )
        else:
            yield "label", "The target is out of reach until more papers have subjects.", _REVIEW
    elif target and target.languages:
        unproven = [
            languages.name_of(code)
            for code, one in quality.by_language.items()
            if code != UNKNOWN_LANGUAGE
            and target.threshold_for(code) is None
            and one.papers >= _NOTABLE_LANGUAGE * quality.papers
        ]
        if unproven:
            yield (
                "label language",
                f"No paper in {' or '.join(unproven)} is automatic. Have more of those catalogued "
                "or reviewed, then retrain.",
                _REVIEW,
            )
    usual = drift.usual_mean_score if drift and drift.papers >= _ENOUGH_PAPERS else None
    if drift and usual and drift.mean_score < usual - _DRIFT:
        yield (
            "drift",
            "The model is less sure of new papers than of those it was tried on. "
            "Review some of them, then retrain.",
            _REVIEW,
        )
