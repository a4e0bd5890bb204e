"""Catalogues that export and import as Koha and DSpace do, and the people who work in them.

The records are seeded and synthetic. What people did is kept in books that kbq never sees.
"""

import csv
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pymarc

from tests.support import corpus
from tests.support.catalogues import LEADER, as_csv, item_id

WORDS = {
    "Astronomy": corpus.TOPICS["astro"],
    "Biology": corpus.TOPICS["bio"],
    "Law": corpus.TOPICS["law"],
    "Music": "melody chord opera violin rhythm choir sonata tempo piano harmony",
    "Geology": "rock magma fossil basalt glacier mineral crust erosion quartz sediment",
    "Finance": "bank credit bond loan interest equity dividend mortgage currency debt",
    "Cooking": "recipe oven flour sauce roast butter spice dough simmer pastry",
    "Sailing": "mast keel harbour rudder anchor regatta hull tide yacht rigging",
}
SCHEME = as_csv(("id", "name"), *((name.lower(), name) for name in WORDS))


def main_heading(heading):
    """A heading is its place in the record, and its text."""
    return heading[1].partition("--")[0].rstrip(".")


class Catalogue:
    """Its clock moves on with each save."""

    def __init__(self):
        self.records, self.saved_at = {}, {}
        self.now = datetime(2025, 1, 1, tzinfo=UTC)

    def store(self, number, record):
        self.now += timedelta(seconds=1)
        self.records[number], self.saved_at[number] = record, self.now

    def main_headings(self, record):
        return set(map(main_heading, self.headings(record)))


class Koha(Catalogue):
    """An import replaces the whole record. Each save sets its 005, if the system keeps one."""

    format, suffix, places = "marc", "mrc", ("650",)

    def __init__(self, *, dates_saves=True):
        super().__init__()
        self.dates_saves = dates_saves

    def create(self, serial, title, abstract, year):
        record = pymarc.Record(leader=LEADER, force_utf8=True)
        record.add_field(
            pymarc.Field("001", data=f"b{serial}"),
            pymarc.Field("008", data=f"{f'250101s{year}':35}eng d"),
            self._field("245", "00", a=title),
            self._field("520", "  ", a=abstract),
            self._field("999", "  ", c=str(serial)),
        )
        self.store(f"b{serial}", record)
        return f"b{serial}"

    def store(self, number, record):
        super().store(number, record)
        if self.dates_saves:
            record.remove_fields("005")
            record.add_ordered_field(pymarc.Field("005", data=f"{self.now:%Y%m%d%H%M%S}.0"))

    def add(self, number, heading):
        parts = dict(zip("ax", heading[1].split("--"), strict=False))
        self.records[number].add_ordered_field(self._field("650", " 0", **parts))

    def delete(self, number, name):
        record = self.records[number]
        record.remove_field(*(f for f in record.get_fields("650") if f["a"].rstrip(".") == name))

    def drop_marks(self, number):
        """Some editors save only the fields of their framework. Says whether a tag lost its own."""
        record = self.records[number]
        record.remove_fields("883")
        links = [heading.delete_subfield("8") for heading in record.get_fields("650")]
        return any(links)

    def export(self):
        return b"".join(record.as_marc() for record in self.records.values())

    def staged(self, path):
        """These are the file's records as an import would leave them."""
        return {record["001"].data: record for record in pymarc.MARCReader(path.read_bytes())}

    def headings(self, record):
        return [(f.tag, "--".join(f.get_subfields(*"avxyz"))) for f in record.get_fields("650")]

    def description(self, record):
        return [str(f) for f in record.fields if f.tag not in ("005", "650", "883")]

    def _field(self, tag, indicators, **subfields):
        parts = [pymarc.Subfield(code, text) for code, text in subfields.items()]
        return pymarc.Field(tag, pymarc.Indicators(*indicators), parts)


class DSpace(Catalogue):
    """An import replaces the columns that the file has. No value says who gave it, or when."""

    format, suffix, dates_saves = "dspace", "csv", False
    places = ("dc.subject.lcsh", "dc.subject.classification")

    def create(self, serial, title, abstract, year):
        item = {
            "collection": ["123456789/2"],
            "dc.title": [title],
            "dc.description.abstract": [abstract],
            "dc.date.issued": [str(year)],
            "dc.language.iso": ["en"],
        }
        self.store(item_id(serial), item)
        return item_id(serial)

    def add(self, number, heading):
        column, text = heading
        self.records[number][column] = [*self.records[number].get(column, []), text]

    def delete(self, number, name):
        record = self.records[number]
        for column in self.places:
            record[column] = [
                text for text in record.get(column, []) if main_heading((column, text)) != name
            ]

    def drop_marks(self, number):
        return False

    def export(self):
        items = self.records.items()
        columns = sorted({name for _, item in items for name, values in item.items() if values})
        rows = ([number, *("||".join(item.get(c, [])) for c in columns)] for number, item in items)
        return as_csv(["id", *columns], *rows).encode()

    def staged(self, path):
        """These are the file's items as an import would leave them."""
        staged = {}
        with path.open(newline="", encoding="utf-8-sig") as table:
            for row in csv.DictReader(table):
                number = row.pop("id")
                cells = {name: list(filter(None, cell.split("||"))) for name, cell in row.items()}
                staged[number] = self.records[number] | cells
        return staged

    def headings(self, record):
        return [(column, text) for column in self.places for text in record.get(column, [])]

    def description(self, record):
        return {name: values for name, values in record.items() if name not in self.places}


class Invenio(DSpace):
    """A subject is a term of a vocabulary, or a keyword. Items are kept as DSpace's are."""

    places = ("terms", "keywords")


@dataclass
class Book:
    """This is the truth about one record. Its sets hold main headings."""

    number: str
    topics: set  # what its text is about
    ingested: bool = False
    own: dict = field(default_factory=dict)  # the cataloguers' headings, by main heading
    ever_own: set = field(default_factory=set)
    ever_written: set = field(default_factory=set)
    deleted: set = field(default_factory=set)  # by a cataloguer, and not confirmed since
    left: set = field(default_factory=set)  # kbq's tags, by a cataloguer who changed others
    reviewed: bool = False
    confirmed: set = field(default_factory=set)  # by the last review, and not deleted since
    due: set = field(default_factory=set)  # what the next export has to write
    why_due: str = ""
    in_doubt: bool = False  # its tags did not arrive, and nothing shows why
    edited: bool = False  # this month


class Simulation:
    def __init__(self, catalogue, seed):
        self.catalogue, self.chance = catalogue, random.Random(seed)
        self.books, self.events = {}, Counter()

    def present(self, book):
        return self.catalogue.main_headings(self.catalogue.records[book.number])

    def tags(self, book):
        return self.present(book) - book.own.keys()

    def automatic(self, book):
        return set() if book.reviewed else self.tags(book)

    def acquire(self, count, *, catalogued):
        chance = self.chance
        for _ in range(count):
            topics = chance.sample(sorted(WORDS), chance.choice((1, 2)))
            words = [word for topic in topics for word in chance.sample(WORDS[topic].split(), 8)]
            chance.shuffle(words)
            title, abstract = " ".join(words[:4]).capitalize(), " ".join(words[4:]) + "."
            year = chance.randrange(2000, 2025)
            number = self.catalogue.create(len(self.books) + 1, title, abstract, year)
            book = self.books[number] = Book(number, set(topics))
            for topic in topics if catalogued else ():
                self._give(book, topic, self.catalogue.places[0])

    def let_cataloguers_work(self):
        """Each edit is made on a record of its own, if there is one that it fits."""

        def only(names):
            return names if len(names) == 1 else ()

        def several(names):
            return names if len(names) > 1 else ()

        def confirmed(book):
            return self.tags(book) & book.confirmed

        for book in self.books.values():
            book.edited = False
        deletions = {
            "the only tag": lambda book: only(self.automatic(book)),
            "one of several tags": lambda book: several(self.automatic(book)),
            "a confirmed tag": confirmed,
            "their only heading": lambda book: only(book.own),
            "one of their headings": lambda book: several(book.own),
        }
        for what, names in deletions.items():
            self._edit(f"deleted {what}", names, delete=True)
        self._edit("replaced a tag", self.automatic, delete=True, add=True)
        self._edit("replaced a confirmed tag", confirmed, delete=True, add=True)
        self._edit("replaced their heading", lambda book: book.own, delete=True, add=True)
        self._edit("added beside tags", self.automatic, add=True)
        self._edit("added beside a confirmed tag", confirmed, add=True)
        self._edit("added before the tags arrived", lambda book: book.due, add=True)
        self._edit("saved a tagged record", self.automatic)
        self._edit("saved before the tags arrived", lambda book: book.due)

    def let_a_cataloguer_add_to(self, number):
        self._edit("added during a sync", lambda book: book.number == number, add=True)

    def let_reviewers_work(self, *, informed):
        """Returns their decisions, which avoid records whose edits kbq has not been told of."""

        def untouched(book):
            return not (book.reviewed or book.ever_own or book.deleted)

        def as_tagged(book):
            return untouched(book) and self.tags(book) & book.topics

        def when_new(book):
            return untouched(book) and not book.ever_written and book.topics

        def with_another(book):
            return book.own and {*book.own, self._unused(book)}

        reviews = [
            ("confirmed the tags", as_tagged),
            ("confirmed the tags", as_tagged),
            ("confirmed a new record", when_new),
            ("confirmed a deleted tag", lambda book: book.deleted and book.topics | book.deleted),
            ("confirmed a tag on a catalogued record", with_another),
            ("left out a cataloguer's heading", lambda book: len(book.own) > 1 and {min(book.own)}),
        ]
        decisions = {}
        for event, decide in reviews:
            free = (
                book
                for book in self.books.values()
                if book.ingested and book.number not in decisions and (informed or not book.edited)
            )
            if fitting := [(book, names) for book in free if (names := decide(book))]:
                book, names = self.chance.choice(fitting)
                book.reviewed, book.in_doubt, book.confirmed = True, False, set(names)
                book.deleted -= names
                book.left &= names
                book.due, book.why_due = set(names), "a review"
                decisions[book.number] = names
                self.events[event] += 1
        return decisions

    def note_ingest(self):
        for book in self.books.values():
            book.ingested = True

    def note_arrival(self, changed):
        """A sync has written these records, given as they were and as they are."""
        for book in self.books.values():
            book.due = set()
        for number, versions in changed.items():
            before, after = map(self.catalogue.main_headings, versions)
            self.books[number].ever_written |= after - before

    def load(self, staged, how):
        """The import is whole, partial or skipped."""
        numbers = list(staged)
        arriving = {"whole": numbers, "partial": numbers[::2], "skipped": []}[how]
        for book in self.books.values():
            book.due = set()
        for number, record in staged.items():
            book = self.books[number]
            written = self.catalogue.main_headings(record) - self.present(book)
            book.ever_written |= written
            if number in arriving:
                self.catalogue.store(number, record)
            elif how == "skipped" or self.catalogue.dates_saves:
                # The next model may rightly drop a tag that the text does not bear out.
                book.due = written & (book.confirmed if book.reviewed else book.topics)
                book.why_due = f"a {how} import"
            elif written and not (book.reviewed or book.deleted or self.present(book)):
                book.in_doubt = True

    def _edit(self, event, names_in, *, delete=False, add=False):
        free = (book for book in self.books.values() if book.ingested and not book.edited)
        if not (fitting := [book for book in free if names_in(book)]):
            return
        book, catalogue = self.chance.choice(fitting), self.catalogue
        new = self._unused(book)
        if delete:
            name = self.chance.choice(sorted(names_in(book)))
            catalogue.delete(book.number, name)
            book.own.pop(name, None)
            book.deleted.add(name)
            book.confirmed.discard(name)
        if add:
            place = self.chance.choice(catalogue.places)
            self._give(book, new, place)
            self.events[f"typed into {place}"] += 1
        if delete or add:
            book.left = self.tags(book) & book.confirmed if book.reviewed else self.tags(book)
            book.due, book.in_doubt = set(), False
        elif book.why_due == "a partial import":  # its 005 no longer tells
            book.due = set()
        if self.chance.random() < 0.4 and catalogue.drop_marks(book.number):
            self.events["an editor dropped the marks"] += 1
        catalogue.store(book.number, catalogue.records[book.number])
        book.edited = True
        self.events[event] += 1

    def _unused(self, book):
        """A heading that kbq has written too could not be told from kbq's, so this is another."""
        names = WORDS.keys() - book.ever_written - book.ever_own - book.confirmed
        return self.chance.choice(sorted(names & book.topics or names))

    def _give(self, book, name, place):
        book.own[name] = (place, self.chance.choice((name, name, f"{name}--History")))
        book.ever_own.add(name)
        self.catalogue.add(book.number, book.own[name])
