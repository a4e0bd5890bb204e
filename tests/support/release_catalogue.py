"""Fills a library that indexes with LCSH and Dewey, and syncs with a catalogue and a folder."""

import io
import os
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from unittest.mock import patch

import pymarc

from kbq.db import jobs as ledger
from kbq.db.engine import Database
from tests.support import corpus
from tests.support.catalogue_servers import KohaServer
from tests.support.catalogues import as_binary, as_items, as_xml, field, item_id, record
from tests.support.exports import oai_record, oai_reply
from tests.support.headings import derive
from tests.support.release_answers import service_of
from tests.support.release_library import refusing_rows
from tests.support.release_records import USUAL, records
from tests.support.servers import web_server
from tests.support.shared_libraries import new_library
from tests.support.simulated_catalogue import WORDS

LCSH, DEWEY, FAST = (("--scheme", name) for name in ("lcsh", "dewey", "fast"))
CATALOGUED = list(records(340, "old"))
_DROPPED_AT = 1_750_000_000  # so that the folder's files are old, on whatever day they are tested


def fill(library):
    """Returns what is outside the library, for `reconnected`, and some jobs' ids by name."""
    for name, some in (("first", CATALOGUED[:70]), ("rest", CATALOGUED[70:])):
        file = library.write(f"{name}.mrc", b"".join(map(as_binary, some)))
        library.run("ingest", file, "--collection", name)
    derive(library)
    library.run("categories", "set", *LCSH, "--broader")
    _import_a_dewey_model(library)
    library.run(
        "train", *LCSH, "--collection", "first", "--method", "tfidf-svm", "--precision", 0.6
    )
    with KohaServer() as koha:
        _sync_and_correct(library, koha)
        _train_again(library)
        _review(library)
        before = subjects(koha)
        jobs = {"last": library.ask("sync", "main", "--yes")["job"]}
        assert before != subjects(koha)
        _tag_files(library)
        _load_a_publishers_scheme(library)
        jobs["folder"] = _sync_a_folder(library)
        _leave_other_traces(library)
        jobs["training"] = _stop_a_training(library)
        last_records = _acquire(koha, 2)
        with refusing_rows(library, "journal", "NEW.outcome = 'written'", "UPDATE"):
            jobs["stopped"] = library.ask("sync", "main", status=1)["job"]
        assert koha.written[-1] == last_records[0]
    fates = {fate for (fate,) in library.sql("SELECT fate FROM written_tags")}
    assert {"written", "seen", "removed", "gone"} <= fates, fates
    outside = {"before_last_sync": before, "last_records": last_records}
    return outside | _outside(library, koha.catalogue), jobs


def _outside(library, catalogue):
    dropped = sorted(library.folder.glob("drop/*/*"))
    return {
        "files": {str(p.relative_to(library.folder)): p.read_bytes().decode() for p in dropped},
        "records": {
            key: pymarc.record_to_xml(one).decode() for key, one in catalogue.records.items()
        },
        "saved_at": {key: moment.isoformat() for key, moment in catalogue.saved_at.items()},
    }


@contextmanager
def reconnected(library, outside):
    """Yields the catalogue as `fill` left it. The connections lead there, and to a new folder."""
    _drop(library, outside["files"])
    with KohaServer() as koha:
        catalogue = koha.catalogue
        for key, text in outside["records"].items():
            (catalogue.records[key],) = pymarc.parse_xml_to_array(io.BytesIO(text.encode()))
            catalogue.saved_at[key] = datetime.fromisoformat(outside["saved_at"][key])
        catalogue.now = max(catalogue.saved_at.values())
        library.environment |= {f"KBQ_MAIN_{key}": value for key, value in koha.secrets.items()}
        for name, url in (("main", koha.url), ("drop", str(library.folder / "drop"))):
            library.sql("UPDATE connections SET url = :url WHERE name = :name", name=name, url=url)
        yield koha


def subjects(koha):
    return {
        key: sorted(
            " ".join([one.tag, *(f"${code}{text}" for code, text in one if code not in "89")])
            for one in record.fields
            if one.tag == "082" or (one.tag[0] == "6" and one.indicator2 == "0")
        )
        for key, record in koha.catalogue.records.items()
    }


def _import_a_dewey_model(library):
    """It has learnt from some of this library's records, and is proven on the others."""
    home = new_library(library.folder / "home")
    home.run("ingest", home.write("home.xml", as_xml(*records(42, "home"), *CATALOGUED[:7])))
    for own in (home, library):
        own.run("categories", "derive", *DEWEY, "--marc-source", "ddc", "--digits", 3)
    home.run("train", "--method", "tfidf-svm")
    home.run("models", "export", 1, library.folder / "dewey.zip")
    imported = library.ask("models", "import", "dewey.zip")
    assert (imported["known_papers"], imported["target"]["outcome"]) == (7, "met"), imported


def _acquire(koha, count):
    first = len(koha.catalogue.records) + 1
    for serial, fields in enumerate(
        records(count, "b", catalogued=False, vague=0, first=first), first
    ):
        content = as_binary([*fields, field(f"999 __ $c{serial}")])
        koha.catalogue.store(f"b{serial}", pymarc.Record(content))
    return list(koha.catalogue.records)[-count:]


def _sync_and_correct(library, koha):
    _acquire(koha, 14)
    koha.connect(library)
    library.run("sync", "main")
    library.run("connections", "set", "main", "--write")
    koha.locked.add("b14")
    assert library.ask("sync", "main")["skipped"]
    koha.locked.clear()
    catalogue = koha.catalogue
    for number in ("b1", "b8"):
        catalogue.delete(number, "Music")
    catalogue.add("b8", ("650", "Courts--History"))
    for number in ("b1", "b8"):
        catalogue.store(number, catalogue.records[number])
    library.run("sync", "main")


def _train_again(library):
    """With a second version of the scheme, and with the cataloguers' corrections."""
    later = as_xml(*records(5, "later", ["Sailing"]))
    library.run("ingest", library.write("later.xml", later))
    assert derive(library)["version"] == 2
    music = {"id": "Q1", "labels": {"en": {"value": "music"}}}
    value = {"type": "wikibase-entityid", "value": {"id": "Q2"}}
    music["claims"] = {"P279": [{"mainsnak": {"snaktype": "value", "datavalue": value}}]}
    items = corpus.as_lines([music, {"id": "Q2", "labels": {"en": {"value": "performing arts"}}}])
    library.run("kb", "load", "wikidata", library.write("items.jsonl", items))
    # Details count only through the ranker, which would take far more records.
    with patch("kbq.learning.hybrid._HALF_SHARE_PAPERS_WITH_PRIOR", 260):
        model = library.ask("train", *LCSH, "--promote")["model"]
    kinds = library.ask("models", "show", model)["data"]["details"]
    fields = {kind.partition(":")[0] for kind in kinds}
    assert fields == {"authors", "source", "publisher", "classes", "headings", "schemes"}, kinds
    library.run("classify", *LCSH)
    library.run("models", "export", model, "model.zip")


def _review(library):
    by = ("--reviewer", "desk 1")
    library.decide("b4", "Courts $z Nunavik|Courts--Yukon Flats Region", *LCSH, *by)
    library.decide("b2", "Stars--Orbits|Cook, A., 1900-1980", *LCSH, *by)
    library.decide("b3", "780", *DEWEY, *by)
    assert len(library.ask("papers", "doubts", *LCSH)) > 2
    rejected, _ = library.review_sheet(*LCSH, "--doubts", "--for", "desk 2", "--limit", 2)
    library.import_sheet([rejected | {"decision": "Sailing"}], *LCSH)
    assert library.ask("papers", "doubts", *LCSH, "--rejected")


def _tag_files(library):
    """One by a command, and one that was sent from a browser."""
    bought, sent = (as_xml(*records(4, name, catalogued=False)) for name in ("bought", "sent"))
    library.run("ingest", library.write("bought.xml", bought), "--collection", "bought")
    for scheme in (LCSH, DEWEY):
        library.run("classify", *scheme)
    library.run("export", "--format", "marcxml", "--into", "bought.xml", "--output", "out.xml")
    with service_of(library) as service:
        upload = service.uploads.add("sent.xml", io.BytesIO(sent.encode()), sent_by="desk 1").upload
        service.uploads.tag(upload)
        service.uploads.write_tags(upload)
    for table, column in (("uploads", "sent_at"), ("leases", "expires_at")):  # on any day
        library.sql(f"UPDATE {table} SET {column} = '2999-01-01 00:00:00.000000'")


def _sync_a_folder(library):
    items = as_items(*((item_id(n), WORDS[topic]) for n, topic in enumerate(USUAL[:4], 1)))
    listed = f"TY  - JOUR\nTI  - {WORDS['Music']} anew\nER  - \n"
    _drop(library, {"drop/in/items.csv": items, "drop/in/new.ris": listed})
    library.run("connections", "add", "drop", "--kind", "folder", "--url", "drop", "--write")
    with patch("kbq.jobs.sync_folder.time") as clock:
        clock.time.return_value = _DROPPED_AT + 60
        job = library.ask("sync", "drop")
    assert "out/items.csv" in job["files"], job
    return job["job"]


def _drop(library, files):
    for name, text in files.items():
        (library.folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.utime(library.folder / library.write(name, text), (_DROPPED_AT, _DROPPED_AT))


def _load_a_publishers_scheme(library):
    """Its file does not say which headings are places, so the records do."""
    library.load_scheme("id,name\nf1,Yukon\nf2,Geology\n", *FAST, "--tagging", "equal")
    library.run("categories", "set", *FAST, "--marc-source", "fast", "--subdivisions")
    placed = record("placed", WORDS["Geology"], "651 _7 $aYukon $zDawson $2fast")
    library.run("ingest", library.write("placed.xml", as_xml(placed)))


def _leave_other_traces(library):
    """Of a harvest, a rejected record, a schedule and a worker that was killed."""
    with web_server(lambda _: oai_reply(oai_record("oai:1", WORDS["Law"]))) as (url, _):
        library.run("ingest", url, "--collection", "harvested")
    lines = corpus.as_lines([{"id": "whole", "title": WORDS["Cooking"]}, {"id": "untitled"}])
    assert library.ask("ingest", library.write("faulty.jsonl", lines))["rejected"] == 1
    library.run("schedule", "add", "sync", "0 3 * * *", "--connection", "main")
    with closing(Database(library.environment["KBQ_DATABASE_URL"])) as db, db.write() as tx:
        ledger.check_in(tx, "worker", ["train"], 2, timedelta(0))


def _stop_a_training(library):
    """It has stored its folds, as that of a larger library does."""
    with patch("kbq.jobs.training_steps._STEPS", [(30, 2)]), refusing_rows(library, "models", "1"):
        return library.ask("train", *DEWEY, "--method", "tfidf-svm", status=1)["job"]
