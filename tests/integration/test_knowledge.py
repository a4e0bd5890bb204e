import bz2
import csv
import io
import struct

import pytest

from tests.support import corpus

FIELDS = """id,name,description
ml,Machine learning and pattern recognition,Models that learn from data.
os,Kernels,"Operating systems, processes, memory and drivers."
knit,Knitting,
"""
ARTICLES = {
    "Machine learning": "Machine learning builds models that learn from data.",
    "Pattern recognition": "Pattern recognition finds regularities in data.",
    "Kernel (operating system)": "A kernel runs the processes, memory and drivers of a system.",
    "Kernel (seed)": "A kernel is the edible part of a nut or of a grain.",
    "Wool": "Wool is the fleece of sheep.",
}


def dump(articles, redirects=()):
    pages = [
        f"<page><title>{title}</title><ns>0</ns><revision><id>7</id><text>{text}</text></revision></page>"
        for title, text in articles.items()
    ] + [f'<page><title>{a}</title><ns>0</ns><redirect title="{b}"/></page>' for a, b in redirects]
    return f"<mediawiki>{''.join(pages)}</mediawiki>".encode()


def links(library):
    shown = library.ask("kb", "show")["categories"]
    return {one["id"]: sorted(link["entity"] for link in one["links"]) for one in shown}


def load_articles(library, *options):
    library.load_scheme(FIELDS)
    return library.ask("kb", "load", "wikipedia", library.write("a.xml", dump(ARTICLES)), *options)


def test_loading_splits_compounds_and_chooses_senses_by_context(library):
    assert load_articles(library)["entities"] == 4
    assert links(library) == {
        "ml": ["Machine learning", "Pattern recognition"],
        "os": ["Kernel (operating system)"],
        "knit": [],
    }
    assert library.ask("kb", "show")["unlinked"] == ["knit"]


def test_a_pin_survives_relinking_and_a_new_version(library):
    load_articles(library, "--all")
    library.run("kb", "pin", "knit", "wikipedia", "Wool")
    library.run("kb", "link")
    library.load_scheme(FIELDS + "new,New,\n")
    assert links(library)["knit"] == ["Wool"]
    library.run("kb", "pin", "knit", "wikipedia", "--clear")
    assert links(library)["knit"] == []


def test_a_dump_loses_its_markup_and_its_redirects_are_followed(embedded):
    embedded.load_scheme(FIELDS)
    text = "{{Infobox|a=b}}'''Needlework''' makes [[cloth|fabric]] from loops of yarn."
    packed = bz2.compress(dump({"Needlework": text}, [("Knitting", "Needlework")]))
    embedded.run("kb", "load", "wikipedia", embedded.write("pages.xml.bz2", packed))
    (link,) = embedded.ask("kb", "show", "knit")["categories"][0]["links"]
    assert link["summary"] == "Needlework makes fabric from loops of yarn."
    assert (link["origin"], link["revision"]) == ("pages.xml.bz2", "7")


@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_a_cut_off_dump_leaves_the_earlier_entities_intact(library, pack):
    load_articles(library)
    before = library.ask("kb", "show")
    cut = library.write("cut", pack(dump(dict.fromkeys(ARTICLES, "Changed text.")))[:-40])
    assert "cut off" in library.error("kb", "load", "wikipedia", cut)
    assert library.ask("kb", "show") == before


def test_wordnet_gives_the_sense_that_fits(embedded, wordnet):
    embedded.load_scheme("id,name,description\nb,bank,Money and deposits\nc,corn,Cereal grain\n")
    embedded.run("kb", "load", "wordnet", wordnet)
    bank = embedded.ask("kb", "show", "b")["categories"][0]["links"][0]
    assert "financial institution" in bank["summary"]


@pytest.mark.parametrize("binary", [False, True])
def test_freebase_vectors_of_any_width_reach_a_model(embedded, binary):
    keys = {"/en/astronomy": (1, 0, 0), "/en/biology": (0, 1, 0), "/en/cooking": (0, 0, 1)}
    records = (
        key.encode() + b" " + (struct.pack("<3f", *v) if binary else b"%d %d %d" % v) + b"\n"
        for key, v in keys.items()
    )
    embedded.fill().run("kb", "load", "freebase", embedded.write("v", b"3 3\n" + b"".join(records)))
    assert links(embedded) == {"astro": ["/en/astronomy"], "bio": ["/en/biology"], "law": []}
    embedded.train("--method", "kb-rank", "--kb", "freebase")
    assert embedded.ask("models", "show", 1)["data"]["links"] == {"freebase": 2}
    assert embedded.ask("evaluate", "--collection", "test")["accuracy"] == 1


def test_wikidata_bridges_to_freebase_and_wikipedia(embedded):
    load_articles(embedded, "--all")
    embedded.run("kb", "load", "freebase", embedded.write("names.txt", "/m/01\tYarn_craft\n"))
    item = {
        "id": "Q1",
        "labels": {"en": {"value": "knitting"}},
        "sitelinks": {"enwiki": {"title": "Wool"}},
        "claims": {"P646": [{"mainsnak": {"datavalue": {"value": "/m/01"}}}]},
    }
    embedded.run(
        "kb", "load", "wikidata", embedded.write("d.json", f"[\n{corpus.as_lines([item])}]")
    )
    assert links(embedded)["knit"] == ["/m/01", "Q1", "Wool"]


def test_skos_gives_labels_notes_hierarchy_and_deprecation(embedded):
    turtle = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
    @prefix : <http://example.org/> .
    :a a skos:Concept; skos:prefLabel "Sterne"@de, "Stars"@en; skos:altLabel "Suns";
       skos:scopeNote "Hot." .
    :b a skos:Concept; skos:prefLabel "Dwarfs"; skos:broader :a .
    :c a skos:Concept; skos:prefLabel "Aether"; <http://www.w3.org/2002/07/owl#deprecated> true ."""
    assert embedded.load_scheme(turtle)["categories"] == 2
    stars = embedded.ask("categories", "show", "http://example.org/a")
    assert [stars[key] for key in ("name", "synonyms", "description", "children")] == [
        "Stars",
        ["Suns"],
        "Hot.",
        ["b"],
    ]


@pytest.mark.parametrize(("preset", "size"), [("cs24", 24), ("arxiv-cs", 40)])
def test_presets_load(embedded, preset, size):
    assert embedded.ask("categories", "load", preset)["categories"] == size


def test_acm_ccs_loads_whole(embedded, data):
    (file,) = (data / "knowledge/acm-ccs").iterdir()
    assert embedded.ask("categories", "load", file)["categories"] == 2299
    assert embedded.ask("categories", "load", file)["changes"] == []


def test_every_real_sample_loads(embedded, data):
    folders = {"wikipedia": "wikipedia/dump", "wikidata": "wikidata/dump", "freebase": "freebase"}
    loaded = {
        source: embedded.ask("kb", "load", source, data / "knowledge" / folder)["entities"]
        for source, folder in folders.items()
    }
    assert loaded["wikipedia"] > 90
    assert loaded["wikidata"] > 90
    assert loaded["freebase"] >= 14_951


def test_the_linker_finds_most_of_the_articles_that_the_arxiv_file_names(embedded, data):
    rows = list(csv.DictReader((data / "arxiv-cs/categories.csv").read_text().splitlines()))
    named, table = {row["id"]: set(row.pop("wikipedia").split("|")) for row in rows}, io.StringIO()
    csv.writer(table).writerows([rows[0], *(row.values() for row in rows)])
    embedded.load_scheme(table.getvalue())
    embedded.run("kb", "load", "wikipedia", data / "knowledge/wikipedia/cs-articles.jsonl.gz")
    assert sum(bool(named[one] & set(found)) for one, found in links(embedded).items()) >= 27
