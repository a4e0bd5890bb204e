"""Files that were sent to be tagged, and what becomes of them."""

from dataclasses import dataclass
from datetime import datetime

from kbq.results.jobs import JobDetails, Reading, State
from kbq.results.papers import ExportSummary


@dataclass(frozen=True, kw_only=True)
class SampleRecord:
    id: str
    title: str
    abstract: str
    subjects: list[str]


@dataclass(frozen=True, kw_only=True)
class Preview(Reading):
    """How the start of a file reads, before anything of it is in the library."""

    encoding: str | None  # of a text file
    unread: list[str]  # columns
    records: list[SampleRecord]
    problems: list[str]
    returns_as: str | None  # the format in which its own records can take the tags


@dataclass(frozen=True, kw_only=True)
class TaggedFile:
    name: str
    size: int  # in bytes; 0 if no record has changed
    made_at: datetime
    exports: list[ExportSummary]  # one, or one for each scheme's table


@dataclass(frozen=True, kw_only=True)
class Upload:
    upload: int
    name: str
    sent_by: str
    sent_at: datetime
    kept_until: datetime
    preview: Preview
    collection: str | None  # of its papers, once they are being added
    tagged: TaggedFile | None


@dataclass(frozen=True, kw_only=True)
class UploadDetails(Upload):
    jobs: list[JobDetails]
    statuses: dict[str, dict[str, int]]  # its papers by scheme and status, once the jobs have ended

    @property
    def is_busy(self) -> bool:
        return any(job.unfinished for job in self.jobs)

    @property
    def is_added(self) -> bool:
        """Tell whether the file was read to its end."""
        return any(job.kind == "ingest" and job.state == State.DONE for job in self.jobs)
