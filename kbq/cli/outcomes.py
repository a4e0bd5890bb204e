"""A job's result in a sentence or two, and the exit status that goes with it."""

from collections.abc import Sequence
from shlex import quote

from kbq.cli import display, measures
from kbq.cli.app import App
from kbq.errors import KbqError, counted
from kbq.results.connections import RecordChange
from kbq.results.jobs import (
    Classified,
    Doubted,
    Embedded,
    IngestDryRun,
    Ingested,
    JobDetails,
    JobResult,
    Proven,
    Reading,
    Retrained,
    State,
    Synced,
    TrainedModel,
)
from kbq.results.measures import Target


def show_job(app: App, job: JobDetails) -> None:
    """Print a job's outcome, and then raise if it has ended badly."""
    app.show(job, print_outcome)
    if job.state == State.FAILED:
        raise KbqError(f"Job {job.job} failed. {job.error}")
    if job.state == State.CANCELLED:
        raise KbqError(f"Job {job.job} was cancelled. `kbq jobs retry {job.job}` goes on with it.")


def print_outcome(job: JobDetails) -> None:
    if job.unfinished:
        behind = f" behind job {display.cell(job.waiting_for)}" if job.waiting_for else ""
        display.say(f"Job {job.job} is {job.state}{behind}. Follow it: kbq jobs wait {job.job}")
    elif isinstance(job.result, Synced):
        _print_synced(job, job.result)
    elif job.result and (
        job.state == State.DONE or (isinstance(job.result, Ingested) and job.result.read)
    ):
        print_result(job.result)


def print_result(result: JobResult) -> None:
    match result:
        case Ingested():
            for reading in result.readings:
                display.say(_reading(reading))
            display.say(_ingest(result))
        case Embedded():
            display.say(_embed(result))
        case TrainedModel():
            _print_trained(result)
        case Proven():
            accuracy = measures.held_out_accuracy(result.validation)
            display.say(f"Model {result.model}'s accuracy: {accuracy}. {promise(result.target)}")
        case Classified():
            display.say(_classify(result))
        case Doubted():
            judged = counted(result.judged, "catalogued record")
            display.say(f"Judged {judged}. `kbq papers doubts` lists {result.doubts:,} of them.")
        case Retrained():
            display.say(_retrain(result))


def print_changes(changes: Sequence[RecordChange], *, in_full: bool = False) -> None:
    """`in_full`, each record has its former subjects and its outcome too."""
    further = ("before", "outcome", "cause") if in_full else ()
    display.table(
        ("record", "title", "added", "removed", *further),
        (
            (
                change.record,
                display.shorten(change.title, 40),
                *("; ".join(headings) for headings in (change.added, change.removed)),
                *(("; ".join(change.before), change.outcome, change.cause) if in_full else ()),
            )
            for change in changes
        ),
    )


def promise(target: Target | None) -> str:
    return target.promise if target else ""


def _print_synced(job: JobDetails, done: Synced) -> None:
    if job.state != State.DONE and not (done.read or done.written or done.due):
        return
    deleted = f" Deleted at the source: {done.deleted:,}." if done.deleted else ""
    display.say(
        f"Read {counted(done.read, 'record')}: {done.added:,} added, {done.updated:,} updated, "
        f"{done.unchanged:,} unchanged, {done.rejected:,} rejected.{deleted} "
        f"Classified {counted(done.classified, 'paper')}."
    )
    print_changes(done.changes)
    number = done.due if done.dry_run else done.written
    tags = f"{counted(done.tags_added, 'tag')} added, {done.tags_removed:,} removed"
    what = f"{counted(number, 'record')}{f': {tags}' if number else ''}."
    name = quote(done.connection)
    if done.dry_run:
        display.say(f"Would write {what} This was a dry run, or the connection only reads.")
    else:
        files = f" See {', '.join(done.files)}." if done.files else ""
        left = f" Left to write: {done.due:,}." if done.due else ""
        back = f" To take it back: kbq sync {name} --revert {job.job}" if number else ""
        display.say(f"Wrote {what}{files}{left}{back}")
    if number > len(done.changes):
        display.say(f"All of them: kbq connections journal {job.job}")


def _reading(reading: Reading) -> str:
    kind = ", ".join(dict.fromkeys(filter(None, (reading.format, reading.system))))
    taken = (
        field if columns == [field] else f"{' + '.join(columns)} as {field}"
        for field, columns in reading.columns.items()
    )
    return f"{reading.file} ({kind}){': ' if reading.columns else ''}{', '.join(taken)}."


def _ingest(done: Ingested) -> str:
    parts = (
        f"{done.added:,} added, {done.updated:,} updated, {done.unchanged:,} unchanged, "
        f"{done.rejected:,} rejected"
    )
    parts += f", {done.deleted:,} deleted at the source" if done.deleted else ""
    matched = done.matched_labels
    labels = f" {counted(matched, 'subject')} matched the scheme, as labels." if matched else ""
    if done.own_tags:
        labels += f" Recognised {counted(done.own_tags, 'tag')} of kbq's own, as no labels."
    trial = " This was a dry run: nothing is stored." if isinstance(done, IngestDryRun) else ""
    return f"Read {counted(done.read, 'record')}: {parts}.{labels}{trial}"


def _embed(done: Embedded) -> str:
    encoder = f"{done.encoder} (version {done.encoder_version}{', new' if done.fitted else ''})"
    return f"Embedded {counted(done.embedded, 'paper')} with {encoder}."


def _print_trained(done: TrainedModel) -> None:
    state = "It is active." if done.active else f"To use it: kbq models promote {done.model}"
    papers, validation = counted(done.papers, "labelled paper"), done.validation
    display.say(f"Trained model {done.model} ({done.method}) on {papers}. {state}")
    quality = done.quality
    display.facts(
        {
            "accuracy": measures.held_out_accuracy(validation),
            "gain": validation and validation.gain and measures.gain_in_words(validation.gain),
            **(measures.ranking_facts(quality.ranking) if quality else {}),
            "precision target": promise(done.target),
            **(measures.automatic_facts(quality.automatic, quality.tagging) if quality else {}),
        }
    )
    measures.print_tables(*measures.breakdowns(quality) if quality else ())


def _retrain(done: Retrained) -> str:
    what = f"Model {done.model} was {done.outcome}" if done.model else "Skipped training"
    tagged = f"Classified {counted(done.classified, 'paper')} with model {done.active_model}."
    sequel = {
        "promoted": promise(done.target),
        "refused": f"To use it even so: kbq models promote {done.model}",
    }
    reason = display.as_flags(done.reason or "")
    return f"{what}: {reason}. {tagged} {sequel.get(done.outcome or '', '')}".strip()


def _classify(done: Classified) -> str:
    if not done.classified:
        return f"Model {done.model} had already classified these papers."
    abstained = f" It abstained on {done.abstained:,}." if done.abstained else ""
    return f"Classified {counted(done.classified, 'paper')} with model {done.model}.{abstained}"
