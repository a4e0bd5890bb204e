"""The report's answers and next steps, in words for a director. No step changes the catalogue."""

import math
import shlex
from collections.abc import Iterator
from datetime import datetime

from kbq import languages
from kbq.errors import counted
from kbq.learning.policy.policies import POLICIES
from kbq.learning.training import MIN_TO_VALIDATE
from kbq.results.measures import UNKNOWN_LANGUAGE, Quality
from kbq.results.models import ModelDetails
from kbq.results.report import Finding, NextStep, Report
from kbq.results.review import Audit

TELLING_SAMPLE = 30  # papers; a share of fewer is mostly chance

_Answer = tuple[str | None, list[str]]  # a figure, and sentences
_LEAST_USEFUL_TARGET = 0.7
_DRIFT = 0.05  # by which the mean score must have fallen
_ENOUGH_PAPERS = 100  # to speak of a drift
_NOTABLE_LANGUAGE = 0.02  # its share of the held-out papers

_Step = tuple[str, str, str]  # its kind, why, and the command
_REVIEW = "`kbq review export sheet.xlsx`"
_RETRAIN = "`kbq retrain`"


def findings(report: Report) -> list[Finding]:
    answers = {
        "Automatic": _automatic(report),
        "How right": _how_right(report),
        "Waiting": _waiting(report),
        "Gained by reviewing": _gained(report),
    }
    return [
        Finding(topic=topic, figure=figure, text=" ".join(sentences))
        for topic, (figure, sentences) in answers.items()
    ]


def _automatic(report: Report) -> _Answer:
    if report.model is None:
        return None, ["There is no model yet, so kbq has tagged no paper."]
    work, quality = report.workload, report.quality
    if tried := work.automatic + work.waiting:
        return f"{work.automatic / tried:.0%}", [
            f"kbq has tagged {counted(work.automatic, 'paper')} by itself, out of the {tried:,} "
            "that it has read and that have no subjects from a person."
        ]
    why = (
        "kbq has yet to read the papers that lack subjects."
        if work.unclassified
        else "No paper lacks subjects at present."
    )
    if quality is None:
        return None, [why]
    share = f"{quality.automatic.share:.0%}"
    return share, [f"About {share} of new papers will be tagged without a person.", why]


def _how_right(report: Report) -> _Answer:
    model, quality, audit = report.model, report.quality, report.audit
    if model is None:
        return None, ["This is measured when a model is trained."]
    if model.target is None:
        aim = "No precision target is set, so doubtful tags are automatic too."
    elif model.target.outcome == "met":
        aim = f"The target is {100 * model.target.precision:g}%."
    else:
        aim = model.target.promise
    if audit and audit.papers >= TELLING_SAMPLE:
        return f"{audit.precision:.0%}", [_audited(audit), aim]
    checked = "No reviewer has checked a sample yet."
    if audit:
        checked = (
            f"Reviewers have checked {counted(audit.papers, 'paper')} drawn at random, and a "
            f"figure takes {TELLING_SAMPLE}."
        )
    if quality is None:
        unknown = [f"Not known yet: measuring takes {MIN_TO_VALIDATE} papers with subjects."]
        return None, [*unknown, checked] if audit else unknown
    expected = quality.automatic.precision
    if expected is None:
        sentences = ["No tag is automatic.", aim] if model.target else ["No tag is automatic."]
        return None, [*sentences, checked] if audit else sentences
    if (tagged := round(quality.automatic.share * quality.papers)) < TELLING_SAMPLE:
        unknown = [
            f"Not known yet: tried on {counted(quality.papers, 'paper')} that it had not learnt "
            f"from, kbq tagged {tagged:,} by itself, which is too few to tell."
        ]
        return None, [*unknown, aim, checked]
    return f"{expected:.0%}", [*_expected(quality, expected, tagged), aim, checked]


def _expected(quality: Quality, precision: float, tagged_papers: int) -> list[str]:
    automatic = quality.automatic
    source = f"Tried on {counted(quality.papers, 'paper')} that kbq had not learnt from"
    if not POLICIES[quality.tagging].has_primary:
        return [
            f"{source}, {precision:.0%} of its automatic tags were right, and they found "
            f"{automatic.recall:.0%} of all subjects."
        ]
    also = ""
    if automatic.tags - tagged_papers >= TELLING_SAMPLE:
        also = f", as were {automatic.further_tags_precision:.0%} of the further ones"
    return [f"{source}, {precision:.0%} of its automatic first tags were right{also}."]


def _audited(audit: Audit) -> str:
    (low, high), tags = audit.interval, "tags" if audit.all_tags else "first tags"
    first = audit.primary.precision if audit.primary else audit.precision
    reordered = "" if first == audit.precision else f" The first tag stayed first on {first:.0%}."
    return (
        f"Reviewers kept {audit.precision:.0%} of the automatic {tags} on "
        f"{counted(audit.papers, 'paper')} drawn at random; for all automatic papers that "
        f"means {low:.0%} to {high:.0%}.{reordered}"
    )


def _waiting(report: Report) -> _Answer:
    work, statuses = report.workload, report.statuses
    verb = "waits" if work.waiting == 1 else "wait"
    sentences = [
        f"{counted(work.waiting, 'paper')} {verb} for a person."
        if work.waiting
        else "No paper waits for a person."
    ]
    if work.unclassified:
        sentences.append(f"kbq has yet to read {counted(work.unclassified, 'paper')}.")
    if doubted := statuses["review"] + statuses["abstained"] - work.waiting:
        sentences.append(
            f"That leaves out {counted(doubted, 'doubtful paper')} that came with subjects."
        )
    return f"{work.waiting:,}", sentences


def _gained(report: Report) -> _Answer:
    unlearnt = report.unlearnt_decisions
    pending = [f"kbq has yet to learn from {counted(unlearnt, 'decision')}."] if unlearnt else []
    reviewed = [step for step in report.rounds if step.decisions]
    if not reviewed:
        if not report.workload.confirmed:
            return None, ["Nothing has been reviewed yet."]
        return None, pending or ["No recent model could be compared before and after a review."]
    last, gain = reviewed[-1], reviewed[-1].gain
    before, after = gain.scores
    papers = counted(gain.papers, "paper")
    did = f"put the right category first for {after:.1%} of {papers}"
    if gain.measure != "accuracy":
        did = f"scored {after:.1%} for its ranking ({gain.measure}) on {papers}"
    sentences = [
        f"After {counted(last.decisions, 'decision')}, model {last.model} {did}.",
        f"Model {gain.against} had {before:.1%} on the same ones.",
    ]
    if gain.may_be_chance and gain.difference:
        sentences.append("That could be chance.")
    if (others := last.new_labels - last.decisions) > 0:
        sentences.append(f"It also learnt from {counted(others, 'newly catalogued paper')}.")
    return f"{100 * gain.difference:+.1f} points", sentences + pending


def next_steps(
    report: Report, last_decided: datetime | None, *, name_the_scheme: bool
) -> list[NextStep]:
    """List the next steps, the most pressing first."""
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
        command = f"`kbq train --precision {POLICIES[report.tagging].usual_precision}`"
        yield "train", f"Train a first model on {source}.", command
    else:
        yield from _for_the_catalogue(report, report.model)
        yield from _for_the_backlog(report, report.model, last_decided)
        yield from _for_the_model(report, report.model)


def _for_the_catalogue(report: Report, model: ModelDetails) -> Iterator[_Step]:
    """Yield the steps that stand between wrong tags and the catalogue."""
    audit, target = report.audit, model.target
    if target is None and model.data.papers:
        yield (
            "set target",
            "Set a precision target before you export tags, so that doubtful ones go to review.",
            f"`kbq models precision {POLICIES[report.tagging].usual_precision}`",
        )
    if audit and target and target.outcome == "met":
        shares = {"automatic tags": audit, "automatic first tags in first place": audit.primary}
        shares |= {
            f"automatic tags in {languages.name_of(code)}": audited
            for code, audited in audit.by_language.items()
            if code != UNKNOWN_LANGUAGE
        }
        missed = (
            (what, audited)
            for what, audited in shares.items()
            if audited and audited.interval[1] < target.precision
        )
        if worst := next(missed, None):
            yield (
                "target missed",
                f"Reviewers kept {worst[1].precision:.0%} of the {worst[0]}, clearly under the "
                f"target of {100 * target.precision:g}%. Hold back exports, and check a new sample "
                "after the next retraining.",
                "`kbq review export sheet.xlsx --audit 50`",
            )
    if model.data.tagging != report.tagging:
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
            for code, scores in quality.by_language.items()
            if code != UNKNOWN_LANGUAGE
            and target.threshold_for(code) is None
            and scores.papers >= _NOTABLE_LANGUAGE * quality.papers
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
