"""Loading real and very large vocabularies, and looking things up in them."""

import csv
import random
import statistics
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Library, print_table
from kbq.service import Service
from kbq.settings import Settings

SMALL, LARGE = 20_000, 200_000
SEARCHES = 300
LOOK_UPS = (
    ("categories", "list"),
    ("categories", "list", "--search", "stahl"),
    ("categories", "show", "Stahl"),
    ("papers", "list"),
    ("papers", "list", "--category", "Stahl", "--narrower"),
    ("papers", "show", "p0"),
    ("status",),
)

Row = tuple[str, str, str]  # id, name and URI


def gnd_subjects(data: Path) -> list[Row]:
    with (data / "tib-sid/gnd-subjects.csv").open(newline="", encoding="utf-8") as file:
        return [(row["id"], row["name"], row["uri"]) for row in csv.DictReader(file)]


def padded(subjects: list[Row]) -> Iterator[Row]:
    """The real subjects, and then made-up ones that each join two real names."""
    yield from subjects
    chance = random.Random(0)
    for number in range(LARGE - len(subjects)):
        name = " ".join(row[1] for row in chance.sample(subjects, 2))
        yield f"pad:{number}", name, f"https://example.org/pad/{number}"


def write_table(path: Path, subjects: list[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "name", "uri"), *padded(subjects)])
    return path


def write_skos(path: Path, subjects: list[Row], size: int) -> Path:
    """Each concept has a name in two languages, a synonym, a note and a broader concept."""
    with path.open("w", encoding="utf-8") as file:
        file.write("@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n")
        file.write("@prefix : <https://example.org/thesaurus/> .\n")
        for number, (_, name, _) in enumerate(islice(padded(subjects), size)):
            text = name.replace("\\", "").replace('"', "")
            file.write(
                f':c{number} a s:Concept; s:prefLabel "{text}"@de, "Subject {number}"@en; '
                f's:altLabel "{text[::-1]}"@de; s:scopeNote "Für alles über {text}."@de; '
                f"s:broader :c{number // 10} .\n"
            )
    return path


def loads(data: Path, folder: Path, subjects: list[Row]) -> dict[str, Library]:
    files = {
        "STW, Turtle": data / "knowledge/stw/stw-skos.ttl.gz",
        "GND, table": data / "tib-sid/gnd-subjects.csv",
        "GND padded, table": write_table(folder / "padded.csv", subjects),
        "Made up, Turtle": write_skos(folder / "small.ttl", subjects, SMALL),
        "Made up, larger, Turtle": write_skos(folder / "large.ttl", subjects, LARGE),
    }
    libraries, rows = {}, []
    for number, (name, file) in enumerate(files.items()):
        library = libraries[name] = Library.embedded(folder / f"{number}.db")
        run = library.run("categories", "load", file, "--language", "de")
        size = library.ask("categories", "set")["categories"]
        rows.append((name, f"{size:,}", f"{run.cpu_seconds:.1f}", f"{run.peak_megabytes:,.0f}"))
    print_table(("`categories load`", "Categories", "CPU seconds", "Peak MB"), rows)
    return libraries


def look_ups(folder: Path, subjects: list[Row], libraries: dict[str, Library]) -> None:
    """The least CPU seconds of three runs, the start of the program included."""
    papers = folder / "papers.csv"
    with papers.open("w", newline="", encoding="utf-8") as file:
        rows = ((f"p{n}", name, key) for n, (key, name, _) in enumerate(subjects[::20]))
        csv.writer(file).writerows([("id", "title", "categories"), *rows])
    for library in libraries.values():
        library.run("ingest", papers)

    def seconds(library: Library, command: tuple[str, ...]) -> str:
        return f"{min(library.run(*command).cpu_seconds for _ in range(3)):.2f}"

    print_table(
        ("CPU seconds", *libraries),
        [
            (f"`{' '.join(command)}`", *(seconds(one, command) for one in libraries.values()))
            for command in LOOK_UPS
        ],
    )


def searches(subjects: list[Row], libraries: dict[str, Library]) -> None:
    """The first one to eight letters of a name, as a reviewer types them."""
    chance, rows = random.Random(0), []
    texts = [row[1][: chance.randint(1, 8)] for row in chance.sample(subjects, SEARCHES)]
    for name, library in libraries.items():
        service, times = Service(Settings.from_environment(library.environment)), []
        for text in texts:
            started = time.process_time()
            service.categories.search(text)
            times.append(1000 * (time.process_time() - started))
        service.close()
        first, *later = times  # which connects, and imports what it needs
        rows.append((name, *(f"{ms:.0f}" for ms in (first, statistics.median(later), max(later)))))
    print_table(("Completion, CPU ms", "First", "Median", "Slowest of the rest"), rows)


def main() -> None:
    options = harness.argument_parser(__doc__).parse_args()
    folder = harness.fresh_folder(options.work / "vocabularies")
    subjects = gnd_subjects(options.data)
    libraries = loads(options.data, folder, subjects)
    searches(subjects, libraries)
    look_ups(folder, subjects, {"GND padded, table": libraries["GND padded, table"]})


if __name__ == "__main__":
    main()
