"""One paper as further systems would export it. The samples are model-written."""

import csv
import io
import json

import pymarc

from tests.support.exports import oai_reply

TITLE, ABSTRACT = "Dünen am Meer", "Die Gezeiten bewegen den Sand. Der Wind häuft ihn auf."
FIRST, SECOND = "Die Gezeiten bewegen den Sand.", "Der Wind häuft ihn auf."
DOI, SOURCE, AUTHORS = "10.1000/dune", "Küste", ("Öst, Ada", "Berg, Ben")
_BOTH, _SUBJECTS = "; ".join(AUTHORS), "Geologie; Sand"


def table(*columns, delimiter=","):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter, lineterminator="\n").writerows(
        zip(*columns, strict=True)
    )
    return saved.getvalue()


def _export(names, subjects=_SUBJECTS, authors=_BOTH, date="2020", more=()):
    """The names are those of title, abstract, date, DOI, authors, source, subjects and language."""
    cells = (TITLE, ABSTRACT, date, DOI, authors, SOURCE, subjects, "German")
    return table(*more, *zip(names.split("|"), cells, strict=True))


TABLES = {
    "plain": _export(
        "title|abstract|date|doi|authors|source|categories|language",
        "Geologie|Sand",
        "|".join(AUTHORS),
    ),
    "unknown": _export("Paper title|Summary|Pub. Year|DOI link|Author(s)|Journal|Descriptors|Lang"),
    "german": _export("Titel|Zusammenfassung|Jahr|DOI|Autoren|Zeitschrift|Sachgebiet|Sprache"),
    "zotero": _export(
        "Title|Abstract Note|Date|DOI|Author|Publication Title|Manual Tags|Language",
        more=[("Key", "AB12"), ("Item Type", "journalArticle"), ("Date Added", "2024-01-02")],
    ),
    "ebsco": _export(
        "title|abstract|publicationDate|doi|contributors|source|subjects|language",
        "Sand ; *Geologie",
        more=[("longDBName", "Index"), ("an", "7")],
    ),
    "refworks": _export(
        "Title Primary|Abstract|Pub Year|DOI|Authors, Primary|Periodical Full|Keywords|Language"
    ),
    "proquest": _export(
        "Title|Abstract|year|digitalObjectIdentifier|Authors|pubtitle|subjectTerms|language",
        "Geologie , Sand",
        more=[("StoreId", "7")],
    ),
    "dimensions": _export(
        "Title|Abstract|PubYear|DOI|Authors|Source title|Fields of Research (ANZSRC 2020)|Language",
        "3705 Geologie; 37 Sand",
        more=[("Publication ID", "pub.7")],
    ),
    "embase": _export(
        "Title|Abstract|Publication Year|DOI|Author Names|Source title|Emtree Medical Index Terms|"
        "Article Language",
        "Geologie, Sand",
    ),
    "dspace": _export(
        "dc.title[de]|dcterms.abstract[de]|dcterms.issued|dc.identifier.doi|dc.contributor.author|"
        "dc.publisher|dc.subject.swd|dc.language.iso",
        "Geologie::gnd:1::600||Sand",
        "Öst, Ada::virtual::3::600||Berg, Ben",
    ),
}

TAGGED = {
    "ris": f"DB  - Index\nTY  - BOOK\nTY  - THES\n\nTI  - {TITLE}\nAB  - {FIRST}\nAB  - {SECOND}\n"
    f"AU  - Öst, Ada\nAU  - Berg, Ben\nT2  - {SOURCE}\nPY  - 2020///\nDO  - {DOI}\nLA  - ger\n"
    "KW  - Sand\nKW  - Geologie/*methods\nER  - \n",
    "medline": f"PMID- 7\nDP  - 2020 Spring\nTI  - {TITLE}\nLID - S1 [pii]\nLID - {DOI} [doi]\n"
    f"AB  - {FIRST}\n      {SECOND}\nFAU - Öst, Ada\nAU  - Öst A\nFAU - Berg, Ben\nLA  - ger\n"
    f"JT  - {SOURCE}\nMH  - Sand/analysis\nMH  - *Geologie\n",
    "web-of-science": "FN Web of Science\nVR 1.0\nPT J\nAU Öst, Ada\n   Berg, Ben\n"
    f"TI Dünen am\n   Meer\nSO {SOURCE}\nLA German\nAB {ABSTRACT}\nPY 2020\nDI {DOI}\n"
    "WC Geologie;\n   Sand\nUT WOS:7\nER\n\nEF\n",
    "endnote": f"%0 Journal Article\n%A Öst, Ada\n%A Berg, Ben\n%T {TITLE}\n%J {SOURCE}\n%D 2020\n"
    f"%R {DOI}\n%G de\n%K Geologie\nSand\n%X {FIRST}\n\n{SECOND}\n",
    "refworks": f"RT Journal Article\nA1 Öst, Ada\nA1 Berg, Ben\nT1 {TITLE}\nJF {SOURCE}\n"
    f"YR 2020\nK1 Geologie\nK1 Sand\nAB {ABSTRACT}\nLA German\nDO {DOI}\n",
    "embase": f'"SEARCH QUERY","sand"\n\n"TITLE","{TITLE}"\n"AUTHOR NAMES","Öst, Ada","Berg, Ben"\n'
    f'"SOURCE TITLE","{SOURCE}"\n"PUBLICATION YEAR","2020"\n"ABSTRACT","{ABSTRACT}"\n'
    f'"AUTHOR KEYWORDS","Geologie","Sand"\n"LANGUAGE OF ARTICLE","German"\n"DOI","{DOI}"\n',
    "bibtex": f'@article{{a, title={{{TITLE}}}, author={{{{\\"O}}st, Ada and\n Berg, Ben}},\n'
    f"abstract={{{ABSTRACT}}}, year={{{{2020}}}}, journal={{{SOURCE}}}, doi={{{DOI}}},\n"
    "keywords={Geologie, Sand}, langid={ngerman}}\n",
    "mrk": "=LDR  00000nam\\a2200000\\a\\4500\n=001  7\n=008  200101s2020" + "\\" * 24 + "ger\\d\n"
    f"=024  7\\$a{DOI}\n=100  1\\$a{{uml}}Ost, Ada.\n=245  00$aD{{uuml}}nen am Meer /$cAda Öst.\n"
    f"=520  \\\\$a{ABSTRACT}\n=650  \\4$aGeologie.\n=650  \\4$aSand.\n"
    f"=700  1\\$aBerg, Ben,$eauthor.\n=700  1\\$aTal, Eva,$eeditor.\n=773  0\\$t{SOURCE}\n",
}


def marc_record(*fields):
    """A field is its tag with its data, or with subfields that each start with their code."""
    record = pymarc.Record()
    for tag, *parts in fields:
        subfields = [pymarc.Subfield(one[0], one[1:]) for one in parts]
        record.add_field(pymarc.Field(tag, pymarc.Indicators(" ", " "), subfields, parts[0]))
    return record


_MARC = marc_record(
    *(("024", f"a{DOI}"), ("041", "agereng"), ("100", "aÖst, Ada"), ("245", f"a{TITLE}")),
    *(("264", f"b{SOURCE},", "c2020."), ("520", f"a{FIRST}"), ("520", f"a{SECOND}")),
    *(("650", "aGeologie"), ("650", "aSand"), ("700", "aBerg, Ben")),
)
_UNIMARC = marc_record(
    *(("017", f"a{DOI}"), ("100", "a20240101d2020"), ("101", "ager"), ("200", f"a{TITLE}")),
    *(("330", f"a{ABSTRACT}"), ("461", f"t{SOURCE}"), ("606", "aGeologie"), ("606", "aSand")),
    *(("700", "aÖst", "bAda"), ("701", "aBerg", "bBen"), ("702", "aTal", "bEva", "4340")),
).as_marc()
BINARIES = {"marc": _MARC.as_marc(), "unimarc": _UNIMARC[:9] + b" " + _UNIMARC[10:]}


def _each(template, values):
    return "".join(template.format(*value.split(", "), whole=value) for value in values)


def _subjects(template):
    return _each(template, ("Geologie", "Sand"))


_MODS = (
    '<mods xmlns="http://www.loc.gov/mods/v3"><titleInfo type="abbreviated"><title>D.</title>'
    "</titleInfo><titleInfo><nonSort>Dünen </nonSort><title>am Meer</title></titleInfo>"
    '<name><namePart type="given">Ada</namePart><namePart type="family">Öst</namePart></name>'
    "<name><role><roleTerm>author</roleTerm></role><namePart>Berg, Ben</namePart></name>"
    "<name><role><roleTerm>advisor</roleTerm></role><namePart>Tal, Eva</namePart></name>"
    f"<abstract>{ABSTRACT}</abstract><subject>{_subjects('<topic>{}</topic>')}</subject>"
    f'<relatedItem type="host"><titleInfo><title>{SOURCE}</title></titleInfo>'
    "<part><date>2020</date></part></relatedItem><language><languageTerm>ger</languageTerm>"
    f'</language><identifier type="doi">{DOI}</identifier></mods>'
)
_DATACITE = (
    f'<resource xmlns="http://datacite.org/schema/kernel-4"><identifier>{DOI}</identifier>'
    f"<creators>{_each('<creator><creatorName>{whole}</creatorName></creator>', AUTHORS)}"
    f'</creators><titles><title xml:lang="de">{TITLE}</title></titles>'
    f"<publisher>{SOURCE}</publisher><publicationYear>2020</publicationYear>"
    f"<subjects>{_subjects('<subject>{}</subject>')}</subjects><descriptions>"
    '<description descriptionType="Methods">Spaten</description>'
    f'<description descriptionType="Abstract">{FIRST}<br/>{SECOND}</description>'
    "</descriptions></resource>"
)
_QUALIFIED = [
    *(("title", "", TITLE), ("description", "abstract", ABSTRACT), ("date", "accessioned", "2024")),
    *(("date", "issued", "2020"), ("identifier", "doi", DOI), ("publisher", "", SOURCE)),
    *(("subject", "", "Geologie"), ("subject", "", "Sand"), ("language", "iso", "de_DE")),
    *(("subject", "classification", "Maschine"), *(("contributor", "author", a) for a in AUTHORS)),
]
_DIM = "".join(
    f'<field mdschema="dc" element="{name}" qualifier="{kind}">{text}</field>'
    for name, kind, text in _QUALIFIED
)
_XOAI = "".join(
    f'<element name="{name}"><element name="{kind or "none"}"><element name="none">'
    f'<field name="value">{text}</field></element></element></element>'
    for name, kind, text in _QUALIFIED
)
_DC = (
    f"<dc><title>{TITLE}</title>{_each('<creator>{whole}</creator>', AUTHORS)}"
    f"{_subjects('<subject>{}</subject>')}<description>{ABSTRACT}</description><date>2020</date>"
    f"<identifier>doi:{DOI}</identifier><source>{SOURCE}</source><language>deu</language></dc>"
)
_MARCXML = pymarc.record_to_xml(_MARC, namespace=True).decode()


def harvested(metadata):
    header = "<header><identifier>oai:example.org:7</identifier></header>"
    return oai_reply(f"<record>{header}<metadata>{metadata}</metadata></record>")


XML = {
    "mods": f"<modsCollection>{_MODS}</modsCollection>",
    "datacite": _DATACITE,
    "sru": f"<response><record><recordData>{_MARCXML}</recordData></record></response>",
    "eprints": f"<eprints><eprint><eprintid>7</eprintid><title>{TITLE}</title><creators>"
    + _each("<item><name><family>{}</family><given>{}</given></name></item>", AUTHORS)
    + f"</creators><abstract>{ABSTRACT}</abstract><subjects><item>Geologie</item></subjects>"
    f"<keywords>Geologie, Sand</keywords><date>2020</date><publication>{SOURCE}</publication>"
    f"<id_number>{DOI}</id_number><language>de</language></eprint></eprints>",
    "jats": '<!DOCTYPE article SYSTEM "journal.dtd"><article xml:lang="de"><front><journal-meta>'
    f"<journal-title>{SOURCE}</journal-title></journal-meta><article-meta>"
    f'<article-id pub-id-type="doi">{DOI}</article-id><title-group><article-title>D&uuml;nen am '
    "<italic>Meer</italic><xref>1</xref></article-title></title-group><contrib-group>"
    + _each(
        "<contrib><name><surname>{}</surname><given-names>{}</given-names></name></contrib>",
        AUTHORS,
    )
    + "</contrib-group><pub-date><year>2020</year></pub-date><abstract><title>Abstract</title>"
    f"<p>{FIRST}</p><p>{SECOND}</p></abstract><kwd-group>{_subjects('<kwd>{}</kwd>')}</kwd-group>"
    "</article-meta></front><back><article-title>Cited</article-title></back></article>",
    "pubmed": "<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>7</PMID><Article><Journal>"
    "<JournalIssue><PubDate><MedlineDate>2020 Jan-Feb</MedlineDate></PubDate></JournalIssue>"
    f"<Title>{SOURCE}</Title></Journal><ArticleTitle>{TITLE}</ArticleTitle><Abstract>"
    f"<AbstractText>{FIRST}</AbstractText><AbstractText>{SECOND}</AbstractText>"
    "<CopyrightInformation>Ours</CopyrightInformation></Abstract><AuthorList>"
    + _each("<Author><LastName>{}</LastName><ForeName>{}</ForeName></Author>", AUTHORS)
    + "</AuthorList><Language>ger</Language></Article><MeshHeadingList><MeshHeading>"
    "<DescriptorName>Sand</DescriptorName></MeshHeading><MeshHeading>"
    '<DescriptorName MajorTopicYN="Y">Geologie</DescriptorName></MeshHeading></MeshHeadingList>'
    f'</MedlineCitation><PubmedData><ArticleIdList><ArticleId IdType="doi">{DOI}</ArticleId>'
    "</ArticleIdList></PubmedData></PubmedArticle></PubmedArticleSet>",
    "endnote": "<xml><records><record><contributors><authors>"
    + _each("<author><style>{whole}</style></author>", AUTHORS)
    + "</authors></contributors><titles><title><style>Dünen am </style><style>Meer</style></title>"
    f"<secondary-title>{SOURCE}</secondary-title></titles><dates><year>2020</year></dates>"
    f"<keywords>{_subjects('<keyword>{}</keyword>')}</keywords><abstract>{ABSTRACT}</abstract>"
    f"<electronic-resource-num>{DOI}</electronic-resource-num><language>ger</language>"
    "</record></records></xml>",
    "oai_dc": harvested(_DC),
    "oai mods": harvested(_MODS),
    "oai datacite": harvested(f"<oai_datacite><payload>{_DATACITE}</payload></oai_datacite>"),
    "oai marc": harvested(_MARCXML),
    "oai dim": harvested(f"<dim>{_DIM}</dim>"),
    "oai xoai": harvested(f'<metadata><element name="dc">{_XOAI}</element></metadata>'),
}

_NAMES = [{"name": one} for one in AUTHORS]
_OBJECTS = {
    "plain": {
        "title": TITLE,
        "abstract": ABSTRACT,
        "date": 2020,
        "doi": DOI,
        "source": SOURCE,
        "authors": AUTHORS,
        "language": "de",
        "categories": ["Geologie", "Sand"],
    },
    "core": {
        "results": [
            {"title": TITLE, "abstract": ABSTRACT, "yearPublished": 2020, "doi": DOI}
            | {"authors": _NAMES, "journals": [{"title": SOURCE}], "language": {"code": "de"}}
            | {"subjects": ["Geologie", "Sand"]}
        ]
    },
    "datacite": {
        "data": {
            "attributes": {
                "doi": DOI,
                "creators": _NAMES,
                "publisher": SOURCE,
                "publicationYear": 2020,
                "titles": [{"title": "D", "titleType": "Other"}, {"title": TITLE, "lang": "de"}],
                "descriptions": [{"description": ABSTRACT, "descriptionType": "Abstract"}],
                "subjects": [{"subject": "Geologie"}, {"subject": "Sand"}],
            }
        }
    },
    "zenodo": {
        "hits": {
            "hits": [
                {
                    "conceptrecid": "6",
                    "doi": DOI,
                    "metadata": {"title": TITLE, "description": f"<p>{FIRST}</p><p>{SECOND}</p>"}
                    | {"publication_date": "2020", "creators": _NAMES, "language": "deu"}
                    | {"journal": {"title": SOURCE}, "keywords": ["Geologie", "Sand"]},
                }
            ]
        }
    },
    "marc": [_MARC.as_dict()],
}
JSON = {name: json.dumps(value, ensure_ascii=False, indent=1) for name, value in _OBJECTS.items()}
JSON |= {f"{name} line": json.dumps(value) + "\n" for name, value in _OBJECTS.items()}

TEXTS = {
    f"{name} {kind}": text
    for kind, texts in {"csv": TABLES, "txt": TAGGED, "xml": XML, "json": JSON}.items()
    for name, text in texts.items()
}
