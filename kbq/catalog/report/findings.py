"""The report's four answers, in words for a library's director."""

from kbq.errors import counted
from kbq.learning.training import MIN_TO_VALIDATE
from kbq.results.measures import Quality
from kbq.results.report import Finding, Report
from kbq.results.review import Audit

TELLING_SAMPLE = 30  # papers; a share of fewer is mostly chance

_Answer = tuple[str | None, list[str]]  # a figure, and sentences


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
    if quality.tagging == "equal":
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
    reordered = f" The first tag stayed first on {first:.0%}." * (first != audit.precision)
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
    pending = [f"kbq has yet to learn from {counted(unlearnt, 'decision')}."] * bool(unlearnt)
    reviewed = [one for one in report.rounds if one.decisions]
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
