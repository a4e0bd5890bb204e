"""What a release is asked about the library of `release_library`."""

import unicodedata

from tests.support import corpus, release_library
from tests.support import release_thesaurus as thesaurus
from tests.support.release_answers import OF_INGESTS, OF_JOBS
from tests.support.release_library import HARD, MAIN, SECOND, THESAURUS, described, papers


def ask_all(interview, headers, unfinished):
    ask_what_is_stored(interview)
    ask_about_the_thesaurus(interview)
    ask_the_models(interview)
    go_on_working(interview, unfinished)
    sign_in(interview, headers)


def texts():
    words = [word for one in HARD.categories for word in one.words]
    accented = " ".join([word for word in words if not word.isascii() and len(word) > 2][:5])
    ideographs = [word for word in words if len(word) == 2]
    usual = [f"{one['title']}. {one['abstract']}" for one in papers(16, "asked", tail=0.3)]
    plain = [word for word in words if word.isascii()]
    return [
        *usual[:3],
        accented,
        unicodedata.normalize("NFD", accented.upper()),
        unicodedata.normalize("NFD", accented).encode("ascii", "ignore").decode(),
        "".join(ideographs[:4]) + "。",
        # Full-width letters, a soft hyphen, a dash, a number and endings for the stemmer.
        "".join(chr(ord(letter) + 0xFEE0) for letter in plain[0])
        + f" {plain[1][:3]}\u00ad{plain[1][3:]}—{plain[2]}ational 2020 {plain[3]}ness",
        f"{HARD.categories[-1].name}: {HARD.categories[-1].description}",  # it has no papers
        " ".join(usual[3:]),  # longer than a sentence encoder reads
        "ΠΕΡΙ ΦΥΣΕΩΣ",
        "Совсем другая письменность для модели",
        "Wholly unheard vocabulary everywhere",
        "?!",
    ]


def ask_what_is_stored(interview):
    ask = interview.ask
    for scheme in (MAIN, SECOND):
        ask("categories", "list", "--retired", *scheme)
    exported = ask("export", *MAIN, "--format", "jsonl")
    ask("papers", "list", *MAIN, "--collection", "train", "--limit", 40)
    confirmed = [one["id"] for one in exported if one["status"] == "confirmed"]
    reopened = [one["id"] for one in exported if "split" in (one["reason"] or "")]
    for paper in (*confirmed, *reopened[:3], "10.1000/hard.3", "10.1000/abc_1", "oai:2", "greek"):
        ask("papers", "show", paper, *MAIN)
    ask("kb", "show", *MAIN)
    ask("models", "list")
    ask("schedule", "list")
    ask("report", *MAIN)
    ask("collections", "list")
    ask("users", "list")


def ask_about_the_thesaurus(interview):
    ask, waiting = interview.ask, (*THESAURUS, "--collection", "waiting")
    ask("categories", "set", *THESAURUS)
    ask("categories", "list", *THESAURUS, "--limit", 30)
    for search in ("kohlep", "öle", "3.1", "tax of w"):
        ask("categories", "list", *THESAURUS, "--search", search, "--limit", 12)
    for concept in ("goods", "t0", "t10", "2.3", "Holzmarkt (küste)"):
        ask("categories", "show", concept, *THESAURUS)
    ask("kb", "show", "t2", *THESAURUS)
    ask("export", *waiting, "--format", "jsonl")
    ask("papers", "list", *THESAURUS, "--category", "t3", "--narrower", "--limit", 10)
    ask("papers", "count", *waiting, "--by", "language")
    lent = "SELECT external_id FROM papers JOIN leases ON paper_id = id"
    decided = "SELECT external_id FROM papers JOIN decisions ON paper_id = papers.id"
    for (paper,) in interview.library.sql(f"{lent} UNION {decided} ORDER BY 1"):
        if paper.startswith("waiting"):
            ask("papers", "show", paper, *THESAURUS)
    ask("papers", "show", "indexed-000", *THESAURUS)  # in two languages, and with full text
    ask("report", *THESAURUS)


def ask_the_models(interview):
    fresh = described(16, "fresh", tail=0.3)
    fresh[0]["keywords"] = HARD.categories[9].words
    for paper in fresh[1:4]:  # a model reads only the first of its two known authors
        paper["authors"] = [f"Other {number:02}" for number in range(29)]
        paper["authors"] += [f"Author {one.id}" for one in HARD.categories[1:3]]
    fresh[-3:] = map(release_library.in_finnish, fresh[-3:])
    _ask_each_model(interview, MAIN, fresh, texts())
    _ask_each_model(interview, THESAURUS, thesaurus.papers(24, "unseen", among=4), thesaurus.TEXTS)
    mixed = corpus.doubtful(4, "mixed", labelled=True)
    mixed[0] |= {"title_de": "Kohlepreisen", "abstract_de": "Die Daten der Windrechte"}
    _ask_each_model(interview, SECOND, mixed, [])


def _ask_each_model(interview, scheme, fresh, some_texts):
    ask, name = interview.ask, f"fresh-{scheme[1]}"
    file, collection = (
        interview.file(f"{name}.jsonl", corpus.as_lines(fresh)),
        ("--collection", name),
    )
    ask("ingest", file, *collection, keys=OF_INGESTS)
    for model in interview.library.ask("models", "list", *scheme):
        chosen = ("--model", model["model"])
        if model["encoder"] == "doc2vec":  # its inference adds up the rounding of many steps
            for text in corpus.TOPICS.values():
                ask("suggest", text, *chosen, keys=["categories"])
            continue
        for text in some_texts:
            ask("suggest", text, "--explain", *chosen)
        ask("classify", *collection, *chosen, keys=OF_JOBS)
        ask("export", "--format", "jsonl", *collection, *chosen)
    ask("evaluate", *scheme, *collection)


def go_on_working(interview, unfinished):
    ask = interview.ask
    # Records that come again are the same papers, and their tags are not stale.
    for name in ("records.xml", "items.csv", "works.bib"):
        file = interview.file(name, release_library.catalogue_files()[name])
        ask("ingest", file, keys=OF_INGESTS)
    ask("classify", *MAIN, "--collection", "new", keys=OF_JOBS)
    # A sheet that was with a cataloguer during the upgrade.
    rows = interview.library.review_sheet(*MAIN, "--limit", 3, "--audit", 1)
    sheet = "ref,decision\n" + "".join(f"{row['ref']},{HARD.categories[8].id}\n" for row in rows)
    ask("review", "import", interview.file("decided.csv", sheet), *MAIN, "--reviewer", "desk 3")
    ask("models", "precision", "0.7", *MAIN, keys=["model", "target"])
    ask("models", "rollback", *MAIN, keys=["model", "backlog"])
    ask("export", *MAIN, "--format", "jsonl", "--collection", "new")
    ask("review", "undo", "0042", *MAIN, "--reviewer", "desk 3")
    ask("review", "release", "desk 1")
    ask("models", "precision", "0.6", *THESAURUS, keys=["model", "target"])
    ask("export", *THESAURUS, "--format", "jsonl", "--collection", "waiting")
    for job in unfinished:
        ask("jobs", "retry", job, keys=[*OF_JOBS, *OF_INGESTS, "stages"])


def sign_in(interview, headers):
    """Last, since a server would take up the unfinished jobs."""
    requests = [(one, "/api/categories/t0?scheme=thesaurus") for one in headers.values()]
    with_token, in_session, removed = interview.ask("serve", *requests)
    assert (with_token["id"], in_session["id"], removed) == ("t0", "t0", 401)
