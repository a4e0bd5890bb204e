"""Vocabularies in the shapes in which they are published. All of them are model-written."""

import gzip
import json
import random

import pymarc
import pytest

from kbq.errors import KbqError
from kbq.formats.schemes import rdf_graph, read_scheme, skos
from kbq.records import Label
from tests.support.servers import web_server

SKOS = "http://www.w3.org/2004/02/skos/core#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
PREFIXES = f"""@prefix skos: <{SKOS}> . @prefix rdf: <{RDF}> . @prefix : <http://example.org/> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
TURTLE = """
:sci a skos:Concept; skos:prefLabel "Science"@en, "Wissenschaft"@de; skos:narrower :geo .
:geo a skos:Concept; skos:prefLabel "Geology"@en, "Geologie"@de; skos:notation "55";
    skos:altLabel "Gesteinskunde"@de; skos:hiddenLabel "Geollogy"@en; skos:related :sci;
    skos:scopeNote "Rocks."@en, "Über Steine."@de; skos:closeMatch <http://example.net/7> .
"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "scheme"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {category.id: category for category in read_scheme(path, **options)}

    return read


def as_rdf(syntax, turtle=TURTLE):
    import pyoxigraph

    quads = pyoxigraph.parse(PREFIXES + turtle, pyoxigraph.RdfFormat.TURTLE)
    if syntax == "N_QUADS":
        graph = pyoxigraph.NamedNode("http://example.org/graph")
        quads = (pyoxigraph.Quad(*quad.triple, graph) for quad in quads)
    return pyoxigraph.serialize(quads, format=getattr(pyoxigraph.RdfFormat, syntax))


def test_skos_keeps_every_label_in_every_language(read):
    geology = read(PREFIXES + TURTLE)["geo"]
    assert set(geology.all_labels()) == {
        Label("Geology", "en", "preferred"),
        Label("Geologie", "de", "preferred"),
        Label("Gesteinskunde", "de", "alternative"),
        Label("Geollogy", "en", "hidden"),
    }
    assert (geology.name, geology.description, geology.notation) == ("Geology", "Rocks.", "55")
    assert (geology.parents, geology.related) == (("sci",), ("sci",))
    assert geology.close_matches == ("http://example.net/7",)
    german = geology.in_language("de")
    assert (german.name, german.synonyms) == ("Geologie", ("Gesteinskunde",))
    assert (german.description, german.all_labels()) == ("Über Steine.", geology.all_labels())


@pytest.mark.parametrize("syntax", ["RDF_XML", "N_TRIPLES", "N_QUADS", "JSON_LD"])
def test_each_syntax_gives_the_same_scheme(read, syntax):
    expected = read(PREFIXES + TURTLE)
    assert read(as_rdf(syntax)) == expected
    assert read(gzip.compress(as_rdf(syntax))) == expected
    assert read(as_rdf(syntax).decode().encode("utf-16")) == expected


def test_a_file_that_is_read_in_pieces_gives_the_same_scheme(read, monkeypatch):
    whole = read(PREFIXES + TURTLE)
    monkeypatch.setattr(rdf_graph, "SUBJECTS_AT_ONCE", 1)
    monkeypatch.setattr(skos, "BATCH", 1)
    assert read(PREFIXES + TURTLE) == whole


def test_the_order_of_statements_changes_nothing(read):
    lines, expected = as_rdf("N_TRIPLES").splitlines(), read(PREFIXES + TURTLE)
    for seed in range(5):
        random.Random(seed).shuffle(lines)
        assert read(b"\n".join(lines).replace(b"> <", b">\t<")) == expected


@pytest.mark.parametrize("syntax", ["RDF_XML", "N_TRIPLES", "JSON_LD"])
def test_a_file_that_is_cut_off_is_refused(read, syntax):
    with pytest.raises(KbqError, match=r"cut off|not valid"):
        read(as_rdf(syntax)[:-10])


def test_labels_and_notes_may_be_resources(read):
    (rice,) = read(
        PREFIXES
        + """:c_1 a skos:Concept; xl:prefLabel :l1; xl:altLabel [xl:literalForm "paddy"@en];
            skos:definition :d1 .
        :l1 a xl:Label; xl:literalForm "rice"@en . :d1 rdf:value "A cereal."@en ."""
    ).values()
    assert (rice.name, rice.synonyms, rice.description) == ("rice", ("paddy",), "A cereal.")


def test_subclasses_are_concepts_and_collections_are_headings(read):
    found = read(
        PREFIXES
        + """:Topic rdfs:subClassOf :Term . :Term rdfs:subClassOf skos:Concept, :Topic .
        :a a :Topic; skos:prefLabel "Oak" .
        :b a :DefinedElsewhere; skos:prefLabel "Ash"; skos:inScheme :trees .
        :trees a skos:ConceptScheme; skos:prefLabel "Trees" .
        :c a skos:Concept, <http://www.yso.fi/onto/yso-meta/Hierarchy>; skos:prefLabel "Things" .
        <http://example.org/groups/c> a skos:Collection; skos:prefLabel "Leaf"; skos:member :a ."""
    )
    group = "http://example.org/groups/c"
    assert {key: one.grouping for key, one in found.items()} == {
        "a": False,
        "b": False,
        "c": True,
        group: True,
    }
    assert found["a"].parents == (group,)


def test_a_regional_tag_counts_for_its_language(read):
    turtle = PREFIXES + ':a a skos:Concept; skos:prefLabel "Comboio"@pt-PT, "Trem"@pt-BR .'
    assert read(turtle, variant="pt-PT")["a"].all_labels() == (
        Label("Comboio", "pt", "preferred"),
        Label("Trem", "pt", "alternative"),
    )
    assert read(turtle, variant="pt-BR")["a"].name == "Trem"


def test_rdf_xml_may_have_entities_a_base_and_markup(read):
    found = read(
        f"""<!DOCTYPE rdf:RDF [<!ENTITY eg '{SKOS}'>]>
        <rdf:RDF xmlns:rdf="{RDF}" xmlns:skos="&eg;"
          xml:base="http://example.org/v" xml:lang="fr">
        <skos:Concept rdf:about="#1"><skos:prefLabel>Géologie</skos:prefLabel></skos:Concept>
        <skos:Concept about="#2"><skos:broader resource="#1"/>
          <skos:prefLabel rdf:parseType="Literal">Les <i>p</i>-groupes</skos:prefLabel>
        </skos:Concept></rdf:RDF>"""
    )
    assert (found["1"].uri, found["1"].names()) == ("http://example.org/v#1", {"fr": "Géologie"})
    assert (found["2"].name, found["2"].parents) == ("Les p-groupes", ("1",))


def test_entities_that_multiply_are_refused(read):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(KbqError, match="damaged"):
        read(f'<!DOCTYPE r [<!ENTITY e0 "x">{entities}]><rdf:RDF xmlns:rdf="{RDF}">&e9;</rdf:RDF>')


def test_a_remote_context_is_not_fetched(read):
    with web_server(lambda _: {"@context": {}}) as (url, requests):
        with pytest.raises(KbqError, match="Put the context into the file"):
            read(json.dumps({"@context": url, "@id": "a"}))
        assert requests == []


def test_json_ld_that_is_nested_without_end_is_refused(read):
    with pytest.raises(KbqError, match="nested more than 100"):
        read('{"http://example.org/p":' * 100_000 + "1" + "}" * 100_000)


def test_gnd_mesh_and_lcsh_are_read_in_their_own_terms(read):
    found = read(
        PREFIXES
        + """@prefix g: <https://d-nb.info/standards/elementset/gnd#> .
        @prefix m: <http://id.nlm.nih.gov/mesh/vocab#> .
        @prefix l: <http://www.loc.gov/mads/rdf/v1#> .
        :g1 a g:SubjectHeadingSensoStricto; g:preferredNameForTheSubjectHeading "Eiche";
            g:variantNameForTheSubjectHeading "Quercus"; g:broaderTermGeneral :g2 .
        :g2 a g:NomenclatureInBiologyOrChemistry; g:preferredNameForTheSubjectHeading "Baum" .
        :D1 a m:TopicalDescriptor; rdfs:label "Neoplasms"@en; m:preferredConcept :M1;
            m:treeNumber :C04 . :C04 a m:TreeNumber; rdfs:label "C04"@en .
        :M1 a m:Concept; rdfs:label "Neoplasms"@en; m:scopeNote "Growths."@en; m:term :T1 .
        :T1 a m:Term; m:prefLabel "Tumors"@en .
        :sh1 a l:Authority; l:authoritativeLabel "Cooking"@en;
            l:hasVariant [l:variantLabel "Cuisine"@en] .
        :sh2 a l:DeprecatedAuthority; l:variantLabel "Cookery"@en; l:useInstead :sh1 ."""
    )
    assert {key: (one.name, *one.synonyms) for key, one in found.items()} == {
        "g1": ("Eiche", "Quercus"),
        "g2": ("Baum",),
        "D1": ("Neoplasms", "Tumors"),
        "sh1": ("Cooking", "Cuisine"),
        "sh2": ("Cookery",),
    }
    assert (found["g1"].parents, found["sh2"].replaced_by) == (("g2",), ("sh1",))
    assert (found["D1"].notation, found["D1"].description) == ("C04", "Growths.")


def test_mesh_xml_takes_its_hierarchy_from_tree_numbers(read):
    def record(number, name, tree, term):
        return f"""<DescriptorRecord><DescriptorUI>{number}</DescriptorUI>
        <DescriptorName><String>{name}</String></DescriptorName>
        <TreeNumberList><TreeNumber>{tree}</TreeNumber></TreeNumberList>
        <ConceptList><Concept PreferredConceptYN="Y"><ScopeNote>About {name}.</ScopeNote>
        <TermList><Term><String>{term}</String></Term></TermList></Concept></ConceptList>
        </DescriptorRecord>"""

    records = record("D2", "Cysts", "C04.182", "Cyst") + record("D1", "Neoplasms", "C04", "Tumors")
    cysts = read(f'<DescriptorRecordSet LanguageCode="eng">{records}</DescriptorRecordSet>')["D2"]
    assert (cysts.names(), cysts.synonyms, cysts.parents) == ({"en": "Cysts"}, ("Cyst",), ("D1",))
    assert (cysts.notation, cysts.description) == ("C04.182", "About Cysts.")


def test_a_dspace_vocabulary_needs_no_ids(read):
    found = read(
        """<node id="all" label="Subjects"><isComposedBy>
        <node id="s" label="Sciences" selectable="false"><isComposedBy>
          <node id="" label="Geology"><hasNote>Rocks</hasNote></node>
        </isComposedBy></node></isComposedBy></node>"""
    )
    assert [(c.id, c.name, c.description, c.parents, c.grouping) for c in found.values()] == [
        ("s", "Sciences", "", (), True),
        ("Sciences::Geology", "Geology", "Rocks", ("s",), False),
    ]


def authority(number, *fields, status="n", kind="a"):
    record = pymarc.Record(leader=f"00000{status}z  a2200000n  4500")
    record.add_field(pymarc.Field("001", data=number), pymarc.Field("008", data=f"260101n| {kind}"))
    for tag, *parts in (("040", "beng"), *fields):
        subfields = [pymarc.Subfield(part[0], part[1:]) for part in parts]
        record.add_field(pymarc.Field(tag, pymarc.Indicators(" ", "7"), subfields))
    return record


AUTHORITIES = [
    authority("sh 1", ("150", "aEarth sciences"), ("550", "wh", "aOceans")),
    authority(
        "sh 2",
        ("024", "ahttp://example.org/2", "2uri"),
        ("150", "aGeology", "xMaps"),
        ("450", "aRock charts"),
        ("550", "wg", "aEarth sciences"),
        ("550", "0(DLC)sh3", "aSeas"),
        ("680", "iOn maps of rocks."),
        ("750", "aCartes géologiques", "2rvm/fre", "0http://example.net/9"),
    ),
    authority("sh 3", ("150", "aOceans")),
    authority("sh 4", ("150", "aSeas"), ("682", "iReplaced by", "aOceans"), status="x"),
    authority("sh 5", ("180", "xHistory"), kind="d"),
]


def test_a_dspace_label_that_ends_in_its_id_is_known_without_it(read):
    nodes = '<isComposedBy><node id="7" label="Optics: 7"/></isComposedBy>'
    optics = read(f'<node id="all" label="All">{nodes}</node>')["7"]
    assert (optics.name, optics.synonyms) == ("Optics: 7", ("Optics",))


def test_marc_authorities_give_headings_references_and_notes(read):
    found = read(b"".join(record.as_marc() for record in AUTHORITIES))
    assert list(found) == ["sh1", "sh2", "sh3", "sh4"]
    maps = found["sh2"]
    assert maps.names() == {"en": "Geology--Maps", "fr": "Cartes géologiques"}
    assert (maps.synonyms, maps.description) == (("Rock charts",), "On maps of rocks.")
    assert (maps.uri, maps.parents, maps.related) == ("http://example.org/2", ("sh1",), ("sh3",))
    assert (found["sh3"].parents, found["sh4"].replaced_by) == (("sh1",), ("sh3",))
    xml = b"".join(map(pymarc.record_to_xml, AUTHORITIES))
    assert (
        read(b'<collection xmlns="http://www.loc.gov/MARC21/slim">%b</collection>' % xml) == found
    )


def test_damaged_or_bibliographic_marc_is_no_scheme(read):
    with pytest.raises(KbqError, match="record 2: it is damaged"):
        read(AUTHORITIES[0].as_marc() + AUTHORITIES[1].as_marc()[:-30])
    with pytest.raises(KbqError, match="kbq ingest"):
        read(authority("1", ("245", "aA book")).as_marc())


def test_a_table_has_languages_class_numbers_and_headings(read):
    found = read(
        "Concept ID;Class number;prefLabel@en;Name (German);synonyms_fi;Broader;related;grouping\n"
        "a;5;Science;Wissenschaft;;;;yes\n"
        "b;55;Geology;Geologie;geologia|maatiede;5;Science;\n"
    )
    geology = found["b"]
    assert geology.names() == {"en": "Geology", "de": "Geologie"}
    assert Label("maatiede", "fi", "alternative") in geology.all_labels()
    assert (geology.notation, geology.parents, geology.related) == ("55", ("a",), ("a",))
    assert (found["a"].grouping, geology.grouping) == (True, False)


def test_a_plain_table_has_labels_of_no_language(read):
    stars = read("id,title,label,synonyms\na,Not this,Stars,Suns|Stars\n")["a"]
    assert stars.all_labels() == (Label("Stars", "", "preferred"), Label("Suns", "", "alternative"))


def test_annifs_vocabularies_are_read_in_any_language(read):
    found = read(
        "uri,notation,label_sv,label_fi\nhttp://e.org/1,55,geologi,geologia\nhttp://e.org/2,,,\n"
    )
    assert [(one.name, one.notation, one.retired) for one in found.values()] == [
        ("geologia", "55", False),
        ("http://e.org/2", None, True),
    ]
    (subject,) = read("<http://e.org/1>\tgeologia\t55\n").values()
    assert (subject.id, subject.name, subject.notation) == ("http://e.org/1", "geologia", "55")


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("code,text,description\nA1,Geology,Rocks\n", "Geology"),
        ("code,description\nA1,Geology\n", "Geology"),
        ("notation,caption\n55,Geology\n", "Geology"),
        ("id\ngeology\n", "geology"),
    ],
)
def test_names_are_found_under_their_usual_headers(read, table, name):
    assert [one.name for one in read(table).values()] == [name]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,Benennung\nab,Geologie\n", "no category has a name.*columns: id, Benennung"),
        ("id\n10\n11\n", "no category has a name"),
        (PREFIXES + ':a a skos:Concept; :called "A" .', "properties: http://example.org/called"),
        (PREFIXES + ':a :called "A" .', "no skos:Concept"),
        ("<tree><leaf/></tree>", "<tree> is no scheme"),
        ("id,name,grouping\na,A,perhaps\n", 'line 2: grouping is "perhaps"'),
    ],
)
def test_a_refusal_says_what_was_found(read, content, cause):
    with pytest.raises(KbqError, match=cause):
        read(content)


def test_stw_has_both_its_languages(data):
    stw = {one.id: one for one in read_scheme(data / "knowledge/stw/stw-skos.ttl.gz")}
    assert stw["13569-0"].names() == {"de": "Verkehrsrecht", "en": "Traffic law"}
    assert (stw["70386"].grouping, stw["70386"].notation) == (True, "B.05.03")


def test_a_row_that_sums_up_a_table_is_no_category(read):
    assert list(read("id,name,papers\na,Art,3\nsum,Sums,4\nTotal,2,7\nGesamt:,,7\n")) == [
        "a",
        "sum",
    ]
