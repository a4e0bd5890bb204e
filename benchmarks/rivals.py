"""Annif, run from a virtual environment of its own."""

import csv
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Measured, measure

_URI = "http://example.org/"
# Omikuji's Bonsai trees, as the National Library of Finland set them for TIB-SID.
BONSAI = "backend=omikuji\ncluster_balanced=False\ncluster_k=100\nmax_depth=3\nngram=2"
# The clock runs only while Annif suggests: not while it starts, or loads its models.
_ANNIF_SUGGEST = """
import functools, json, sys, time
from annif.corpus import Document
from annif.registry import AnnifRegistry
if sys.argv[1] == "yake":
    # Dropping near-duplicate phrases takes two seconds a record, and Annif's setting is ignored.
    import yake
    yake.KeywordExtractor = functools.partial(yake.KeywordExtractor, dedup_lim=1)
project = AnnifRegistry("projects.cfg", "data", False).get_project(sys.argv[1])
documents = [Document(line) for line in open(sys.argv[2])]
project.suggest(documents[:1])
started = time.process_time()
batches = [project.suggest(documents[at : at + 32]) for at in range(0, len(documents), 32)]
seconds = time.process_time() - started
rankings = [
    [project.subjects[one.subject_id].uri for one in found]
    for batch in batches
    for found in batch.filter(20)
]
print(json.dumps({"seconds": seconds, "rankings": rankings}))
"""


@dataclass
class Annif:
    venv: Path
    folder: Path

    def set_up(self, names: Mapping[str, Mapping[str, str]], projects: Mapping[str, str]) -> None:
        """`names` are by language and id. `projects` have their settings, one to a line.

        The first language has every subject, and is that of a project which states none.
        """
        for spoken in ("english", "german"):
            # Empty files keep NLTK from downloading its sentence splitter.
            punkt = self.folder / "nltk/tokenizers/punkt_tab" / spoken
            punkt.mkdir(parents=True, exist_ok=True)
            for name in ("abbrev_types.txt", "collocations.tab", "ortho_context.tab"):
                (punkt / name).touch()
            (punkt / "sent_starters.txt").touch()
        first = next(iter(names))
        shared = f"[DEFAULT]\nlanguage={first}\nvocab=subjects\nlimit=100"
        sections = (f"[{name}]\nname={name}\n{settings}" for name, settings in projects.items())
        _write(self.folder / "projects.cfg", [shared, *sections])
        with (self.folder / "subjects.csv").open("w", newline="", encoding="utf-8") as table:
            writer = csv.writer(table)
            writer.writerow(["uri", *(f"label_{language}" for language in names)])
            for subject in names[first]:
                writer.writerow([_URI + subject, *(own.get(subject) for own in names.values())])
        self._run("annif", "load-vocab", "subjects", "subjects.csv", "--force")

    def train(self, project: str, papers: Iterable[dict]) -> Measured:
        lines = (
            f"{_text(paper)}\t{' '.join(f'<{_URI}{one}>' for one in paper['categories'])}"
            for paper in papers
        )
        file = _write(self.folder / "train.tsv", lines)
        return self._run("annif", "train", project, file, "--jobs", 1, "-v", "WARNING")

    def suggest(self, project: str, papers: Iterable[dict]) -> tuple[list[list[str]], float]:
        """The rankings, and the CPU seconds that they took."""
        file = _write(self.folder / "texts.txt", map(_text, papers))
        output = self._run("python", "-c", _ANNIF_SUGGEST, project, file).output
        found = json.loads(output.splitlines()[-1])  # Omikuji logs there too
        rankings = [[uri.removeprefix(_URI) for uri in one] for one in found["rankings"]]
        return rankings, found["seconds"]

    def _run(self, program: str, *arguments: object) -> Measured:
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        environment = {"NLTK_DATA": str(self.folder / "nltk"), **one_thread}
        with (self.folder / "annif.log").open("w") as log:  # Omikuji draws a bar for each record
            return measure([self.venv / "bin" / program, *arguments], environment, self.folder, log)


def _write(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def _text(paper: dict) -> str:
    return " ".join(f"{paper['title']}. {paper['abstract']}".split())
