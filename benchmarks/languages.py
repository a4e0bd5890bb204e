"""Across languages on TIB-SID: learning in German for English, and a bilingual thesaurus."""

import shutil
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import harness, tib
from benchmarks.harness import Library, percent, print_table
from kbq.catalog.models.stored import load_encoder
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.db import embeddings
from kbq.learning.encoders import multilingual
from kbq.learning.encoders.bert import Bert
from kbq.learning.numeric.arrays import unit_rows
from kbq.learning.text.documents import Document, Documents
from tests.support.bert import text_states

ECONOMICS = "linsearch:oek"
NETWORK_LEARNS, NETWORK_TAGS, NETWORK_TOKENS = 600, 400, 128  # what the full network can afford


def german_and_english(data: Path) -> tuple[list[dict], list[dict]]:
    train, dev = (tib.read(data, part, "linsearch:") for part in ("train", "dev"))
    german = [one for one in train if one["language"] == "de"][::8]
    english = [one for one in dev if one["language"] == "en"]
    return [one for one in german if one["categories"]], [o for o in english if o["categories"]]


def domains(data: Path, work: Path) -> None:
    folder, rows = harness.fresh_folder(work / "domains"), []
    library = Library.embedded(shutil.copyfile(tib.distilled(work), folder / "kbq.db"))
    german, english = german_and_english(data)
    library.run("categories", "load", data / "tib-sid/domains.csv", "--tagging", "equal")
    tib.ingest(library, german, "german")
    models = {
        e: library.ask("train", "--encoder", e)["model"] for e in ("word2vec", "multilingual")
    }
    tib.ingest(library, english, "english")
    for encoder, model in models.items():
        report = library.ask("evaluate", "--collection", "english", "--model", model)
        abstained = report["abstained"] / report["papers"]
        rows.append((encoder, percent(report["ranking"]["precision_at_1"]), percent(abstained)))
    print_table(("Encoder", "First tag right", "Abstained"), rows)


def static_or_network(data: Path, work: Path) -> None:
    """The same ridge regression on either's vectors, from German to English training records."""
    db = harness.open_database(f"sqlite:///{tib.distilled(work)}")
    with db.read() as tx:
        row = embeddings.current_encoders(tx)["multilingual"]
    static = load_encoder(db, row)
    network = Bert.read(multilingual.PUBLISHED.download())
    train = [
        one for one in tib.shuffled(tib.read(data, "train", "linsearch:")) if one["categories"]
    ]
    papers = [one for one in train if one["language"] == "de"][:NETWORK_LEARNS]
    papers += [one for one in train if one["language"] == "en"][:NETWORK_TAGS]
    labels = MultiLabelBinarizer().fit_transform([one["categories"] for one in papers])
    entries = [Document(one["title"], one["abstract"]) for one in papers]

    def by_network() -> np.ndarray:
        texts = (static.tokens(f"{one.title}. {one.body}")[: NETWORK_TOKENS - 2] for one in entries)
        return np.array([text_states(network, np.array([0, *ids, 2])).mean(0) for ids in texts])

    rows = []
    static.encode(Documents(entries[:1]))
    ways = {"Static vectors": lambda: static.encode(Documents(entries)), "Network": by_network}
    for name, encode in ways.items():
        started = time.process_time()
        vectors = unit_rows(encode().astype(np.float32))
        rate = len(papers) / (time.process_time() - started)
        ridge = RidgeCV((0.1, 0.3, 1, 3)).fit(vectors[:NETWORK_LEARNS], labels[:NETWORK_LEARNS])
        firsts = ridge.predict(vectors[NETWORK_LEARNS:]).argmax(axis=1)
        right = labels[np.arange(NETWORK_LEARNS, len(papers)), firsts].mean()
        rows.append((name, percent(right), f"{rate:,.0f}"))
    print_table(("", "First tag right", "Papers per CPU s"), rows)


def stw(data: Path, work: Path) -> None:
    """A record's true subjects are those of its GND subjects whose names are STW's labels."""
    library = Library.embedded(harness.fresh_folder(work / "stw") / "kbq.db")
    scheme = data / "knowledge/stw/stw-skos.ttl.gz"
    load = library.run("categories", "load", scheme, "--tagging", "equal")
    print(f"STW loads in {load.cpu_seconds:.1f} CPU s")
    with harness.open_database(library.database_url).read() as tx:
        concepts = choose_scheme(tx, None)
        names = tib.subjects(data)
        rows = concepts.match_each(names.values())
        same = {gnd: concepts.by_row[rows[name]].id for gnd, name in names.items() if rows[name]}
    papers = [
        one | {"categories": list(dict.fromkeys(filter(None, map(same.get, one["categories"]))))}
        for one in tib.read(data, "dev", "")
        if ECONOMICS in one["categories"]
    ]
    papers = [one for one in papers if one["categories"]]
    tib.ingest(library, papers, "economics", "--no-labels")
    library.run("train")
    library.run("classify")
    scores = tib.ndcg_of_rankings(papers, tib.rankings(library, "economics", papers))
    print_table(("Records", *tib.NDCG_HEADINGS), [(len(papers), *scores)])


def main() -> None:
    parts = {"domains": domains, "network": static_or_network, "stw": stw}
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part(options.data, options.work)


if __name__ == "__main__":
    main()
