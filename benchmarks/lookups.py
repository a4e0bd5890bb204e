"""How quickly `status`, `papers list` and `papers show` answer at 1.6 million papers.

A real library of arXiv papers is trained and classified, and SQL then copies its rows.
"""

from contextlib import closing
from typing import Any

from sqlalchemy import Column, ColumnElement, Insert, MetaData, Table, func, insert, literal, select

from benchmarks import arxiv, harness
from benchmarks.harness import Library, print_table
from kbq.db import schema
from kbq.db.engine import Database
from tests.support.servers import Postgres

COPIED = ("paper_identifiers", "collection_papers", "labels", "predictions", "tag_states")
RUNS = 3


def copies_of(table: Table, key: str, size: int, number: int) -> Insert:
    """From a copy of the table's first rows, which spares searching all of it each time."""
    first = table.to_metadata(MetaData(), name=f"first_{table.name}")

    def moved(column: Column[Any]) -> ColumnElement[Any]:
        if column.name == key:
            return column + size * number
        return literal(f"{number}-") + column if column.name in ("external_id", "value") else column

    return insert(table).from_select(list(table.c), select(*map(moved, first.c)))


def multiply(url: str, wanted: int) -> None:
    """Without vectors, which no look-up reads."""
    keys = {"papers": "id"} | dict.fromkeys(COPIED, "paper_id")
    with closing(Database(url)) as db:
        with db.write() as tx:
            size = tx.scalars(select(func.max(schema.papers.c.id))).one()
            for name in keys:
                tx.exec_driver_sql(f"CREATE TABLE first_{name} AS SELECT * FROM {name}")
        for number in range(1, wanted // size):
            with db.write() as tx:
                for name, key in keys.items():
                    tx.execute(copies_of(schema.metadata.tables[name], key, size, number))
        if not db.is_sqlite:  # as the server soon does by itself
            with db.connect() as plain:
                plain.execution_options(isolation_level="AUTOCOMMIT")
                plain.exec_driver_sql("VACUUM ANALYZE")


def timings(library: Library, paper: str) -> dict[str, str]:
    queries = (
        "status",
        "papers list",
        "papers list --status review",
        "papers list --category cs.DL",
        "papers show ID --no-evidence",
        "papers show ID",
        "collections list",
    )
    figures = {}
    for query in queries:
        runs = [library.run(*query.replace("ID", paper).split()) for _ in range(RUNS)]
        wall, cpu = min(one.wall_seconds for one in runs), min(one.cpu_seconds for one in runs)
        figures[query] = f"{wall:.2f} s ({cpu:.2f} CPU s)"
    return figures


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--papers", type=int, default=1_600_000)
    parser.add_argument("--trained-on", type=int, default=2000)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), default="sqlite")
    options = parser.parse_args()
    folder = harness.fresh_folder(options.work / f"lookups-{options.database}")
    papers = arxiv.read(options.data, "train")[: options.trained_on]

    def measure(library: Library) -> dict[str, str]:
        library.run("db", "upgrade")
        library.run("categories", "load", options.data / "arxiv-cs/categories.csv")
        library.run("ingest", arxiv.write(folder / "papers.jsonl", papers), "--collection", "all")
        library.run("train", "--precision", 0.9)
        library.run("classify")
        multiply(library.database_url, options.papers)
        print(f"{library.ask('status')['papers']:,} papers, the quickest of {RUNS} runs")
        return timings(library, f"1-{papers[0]['id']}")

    if options.database == "sqlite":
        figures = measure(Library.embedded(folder / "kbq.db"))
    else:
        with closing(Postgres()) as postgres:
            figures = measure(Library(postgres.new_database()))
    print_table(("", options.database), ((f"`{query}`", one) for query, one in figures.items()))


if __name__ == "__main__":
    main()
