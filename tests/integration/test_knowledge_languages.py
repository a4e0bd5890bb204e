"""Knowledge bases in several languages, and thesauri that gain names from them."""

from kbq.catalog import knowledge_bases
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.db.engine import Database
from kbq.records import Label
from tests.support import corpus
from tests.support.servers import web_server

THESAURI = """id,name,uri,close_match
gnd:4020227-6,Geologie,,
m,Neubildung,http://id.nlm.nih.gov/mesh/D009369,
y,kissa,http://www.yso.fi/onto/yso/p19378,
l,Kochen,,http://id.loc.gov/authorities/subjects/sh2010007517
w,Gift,,http://www.wikidata.org/entity/Q5
"""


def item(number, labels, **claims):
    return {
        "id": f"Q{number}",
        "labels": {code: {"value": name} for code, name in labels.items()},
        "descriptions": {code: {"value": f"About {name}"} for code, name in labels.items()},
        "claims": {key: [{"mainsnak": {"datavalue": {"value": v}}}] for key, v in claims.items()},
    }


ITEMS = [
    item(
        1, {"en": "geology", "de": "Geologie", "fi": "geologia", "sw": "jiolojia"}, P227="4020227-6"
    ),
    item(2, {"en": "neoplasm"}, P486="D009369"),
    item(3, {"sv": "katt"}, P2347="19378"),
    item(4, {"en": "cooking"}, P244="sh2010007517"),
    item(5, {"en": "poison", "de": "Gift"}) | {"sitelinks": {"dewiki": {"title": "Gift"}}},
    item(6, {"en": "Geologie"}),
]
LINKED = {"gnd:4020227-6": ["Q1"], "m": ["Q2"], "y": ["Q3"], "l": ["Q4"], "w": ["Q5"]}


def linked_ids(library):
    shown = library.ask("kb", "show")["categories"]
    return {one["id"]: [link["entity"] for link in one["links"]] for one in shown}


def first_entity(library):
    db = Database(library.environment["KBQ_DATABASE_URL"])
    with db.read() as tx:
        entity = knowledge_bases.stored_links(tx, choose_scheme(tx, None))[0][0].entity
    db.close()
    return entity


def load_items(library, *options):
    return library.ask(
        "kb", "load", "wikidata", library.write("d", corpus.as_lines(ITEMS)), *options
    )


def test_a_thesaurus_gains_names_by_its_ids_in_wikidata(library):
    library.load_scheme(THESAURI, "--language", "de")
    load_items(library)
    assert linked_ids(library) == LINKED
    library.ingest([{"title": "Kivet ja vuoret", "language": "fi"}])
    assert first_entity(library).names() == {"de": "Geologie", "en": "geology", "fi": "geologia"}
    (link,) = library.ask("kb", "show", "Geologie")["categories"][0]["links"]
    assert link["labels"]["sw"] == "jiolojia"


def test_names_that_were_gained_let_a_model_tag_another_language(embedded):
    embedded.load_scheme(THESAURI, "--language", "de", "--tagging", "equal")
    load_items(embedded)
    topics = {"cooking": "l", "poison": "w", "neoplasm": "m"}
    embedded.ingest(
        [
            {"id": f"{word}{n}", "title": f"A study of {word}, part {n}", "language": "en"}
            for word in topics
            for n in range(10)
        ]
    )
    embedded.run("train")
    embedded.run("classify")
    tags = embedded.export()
    assert {word: tags[f"{word}0"]["ranking"][0]["category"] for word in topics} == topics


def test_the_api_is_asked_for_the_items_that_have_those_ids(embedded):
    def wikidata(asked):
        if asked["action"] == "wbgetentities":
            return {"entities": {i["id"]: i for i in ITEMS if i["id"] in asked["ids"].split("|")}}
        statements = asked["srsearch"].removeprefix("haswbstatement:").split("|")
        hits = [
            {"title": one["id"]}
            for one in ITEMS
            for key, (claim,) in one["claims"].items()
            if f"{key}={claim['mainsnak']['datavalue']['value']}" in statements
        ]
        return {"query": {"search": hits}}

    embedded.load_scheme(THESAURI, "--language", "de")
    with web_server(wikidata) as (url, requests):
        embedded.run("kb", "fetch", "wikidata", "--url", url)
    assert (linked_ids(embedded), len(requests)) == (LINKED, 3)
    assert Label("geology", "en", "preferred") in first_entity(embedded).all_labels()


def test_a_second_language_adds_to_the_first(library):
    library.load_scheme("id,name\ng,Geology\n")
    load_items(library)
    load_items(library, "--language", "de")
    entity = first_entity(library)
    assert (entity.name, entity.text) == ("geology", "About geology")
    assert entity.texts == {"en": "About geology", "de": "About Geologie"}
    load_items(library, "--language", "de")
    assert first_entity(library) == entity


def test_articles_of_one_title_keep_their_text_in_each_language(embedded):
    embedded.load_scheme("id,name\nb,Berlin\n")
    for text, options in (("The capital.", ()), ("Die Hauptstadt.", ("--language", "de"))):
        file = embedded.write("a", corpus.as_lines([{"title": "Berlin", "text": text}]))
        embedded.run("kb", "load", "wikipedia", file, *options)
    entity = first_entity(embedded)
    assert (entity.text, entity.texts["de"]) == ("The capital.", "Die Hauptstadt.")


def test_a_word_of_another_language_makes_no_link(embedded):
    embedded.load_scheme("id,name_de,exact_match\nw,Gift,http://www.wikidata.org/entity/Q5\n")
    page = "<page><title>Gift</title><revision><text>A present.</text></revision></page>"
    dump = embedded.write("a.xml", f'<mediawiki xml:lang="en">{page}</mediawiki>')
    assert embedded.ask("kb", "load", "wikipedia", dump)["entities"] == 1
    load_items(embedded, "--language", "de")
    assert linked_ids(embedded) == {"w": ["Q5"]}


def test_a_pin_relinks_only_its_category(embedded):
    embedded.load_scheme(THESAURI)
    load_items(embedded, "--all")
    embedded.sql("UPDATE category_links SET score = 0.5")
    embedded.run("kb", "pin", "m", "wikidata", "Q6")
    assert linked_ids(embedded) == LINKED | {"m": ["Q6"]}
    assert sorted(embedded.sql("SELECT score FROM category_links")) == [(0.5,)] * 4 + [(1,)]
