"""One book in the formats of library systems and publishers. The samples are model-written."""

import json

TITLE, ABSTRACT = "Die Dünen: ein Führer", "Der Wind häuft den Sand am Ufer auf, für 5 $."
DOI, AUTHOR, SERIES, PUBLISHER = "10.5555/duene", "Öst, Ada", "Küstenhefte", "Möwe"

_FIELDS = [
    ("024", "7 ", [("a", DOI)]),
    ("041", "  ", [("a", "ger")]),
    ("100", "1 ", [("a", AUTHOR)]),
    ("245", "10", [("a", "<<Die>> Dünen:"), ("b", "ein Führer")]),
    ("264", " 1", [("b", PUBLISHER), ("c", "2020")]),
    ("490", "0 ", [("a", SERIES)]),
    ("520", "  ", [("a", ABSTRACT)]),
    ("650", " 7", [("a", "Düne"), ("2", "gnd")]),
]
_LEADER = "00000nam a2200000 i 4500"
_ALEPH = f"000000017 FMT   L BK\n000000017 LDR   L {_LEADER.replace(' ', '^')}\n" + "".join(
    f"000000017 {tag}{marks} L {''.join(f'$${code}{text}' for code, text in parts)}\n"
    for tag, marks, parts in _FIELDS
)


def _listed(tag_key, marks_of, list_key, code_key, text_key):
    return [
        {tag_key: tag, **marks_of(marks)}
        | {list_key: [{code_key: code, text_key: text} for code, text in parts]}
        for tag, marks, parts in _FIELDS
    ]


def _two(prefix=""):
    return lambda marks: {f"{prefix}ind1": marks[0], f"{prefix}ind2": marks[1]}


_FROM_XML = {
    "leader": _LEADER,
    "controlfield": {"@tag": "001", "#text": "17"},
    "datafield": _listed("@tag", _two("@"), "subfield", "@code", "#text"),
}
_JSON = {
    "field lists": {
        "leader": _LEADER,
        "controlfield": [{"tag": "001", "data": "17"}],
        "datafield": _listed("tag", lambda marks: {"ind": marks}, "subfield", "code", "data"),
    },
    "tagged fields": {
        "leader": _LEADER,
        "fields": _listed("tag", _two(), "subfields", "code", "value"),
    },
    "converted xml": {"collection": {"record": [_FROM_XML]}},
    "marc-hash": {
        "leader": _LEADER,
        "fields": [[tag, *marks, parts] for tag, marks, parts in _FIELDS],
    },
    "catmandu": {
        "_id": "17",
        "record": [["LDR", " ", " ", "_", _LEADER]]
        + [[tag, *marks, *sum(parts, ())] for tag, marks, parts in _FIELDS],
    },
    "sierra": {
        "total": 1,
        "entries": [
            {"id": "1000017", "title": "Die Dünen"}
            | {"varFields": _listed("marcTag", _two(), "subfields", "tag", "content")}
        ],
    },
}

_PICA = [
    ("002@", [("0", "Aau")]),
    ("003@", [("0", "10000017X")]),
    ("004V", [("0", DOI)]),
    ("010@", [("a", "ger")]),
    ("011@", [("a", "2020")]),
    ("021A", [("a", "Die @Dünen:"), ("d", "ein Führer"), ("h", "von Ada Öst")]),
    ("028A", [("d", "Ada"), ("a", "Öst"), ("4", "aut")]),
    ("028C", [("d", "Bo"), ("a", "West"), ("4", "trl")]),
    ("033A", [("p", "Kiel"), ("n", PUBLISHER)]),
    ("036E", [("a", SERIES), ("l", "3")]),
    ("044K", [("9", "104000001"), ("8", "Düne ; ID: gnd/4000001-1")]),
    ("047I", [("a", ABSTRACT)]),
    ("209A/01", [("a", "GEO 12")]),
]


def _pica(mark, end):
    def spelt(text):
        return text.replace("$", "$$") if mark == "$" else text

    return "".join(
        f"{tag} {''.join(mark + code + spelt(text) for code, text in parts)}{end}"
        for tag, parts in _PICA
    )


def _pica_xml(field, name, subfield, code_name):
    return "\n".join(
        f'<{field} {name}="{tag[:4]}">'
        + "".join(f'<{subfield} {code_name}="{code}">{text}</{subfield}>' for code, text in parts)
        + f"</{field}>"
        for tag, parts in _PICA
    )


_DECLARED = '<?xml version="1.0" encoding="UTF-8"?>\n'
ONIX = f"""{_DECLARED}<ONIXMessage release="3.0" xmlns="http://ns.editeur.org/onix/3.0/reference">
<Header><Sender><SenderName>Depot</SenderName></Sender></Header>
<Product><RecordReference>example.17</RecordReference><NotificationType>03</NotificationType>
<ProductIdentifier><ProductIDType>06</ProductIDType><IDValue>{DOI}</IDValue></ProductIdentifier>
<DescriptiveDetail>
<Collection><TitleDetail><TitleType>01</TitleType><TitleElement>
<TitleElementLevel>02</TitleElementLevel><TitleText>{SERIES}</TitleText></TitleElement></TitleDetail>
</Collection>
<TitleDetail><TitleType>01</TitleType><TitleElement><TitleElementLevel>01</TitleElementLevel>
<TitlePrefix>Die</TitlePrefix><TitleWithoutPrefix>Dünen</TitleWithoutPrefix>
<Subtitle>ein Führer</Subtitle></TitleElement></TitleDetail>
<Contributor><ContributorRole>A01</ContributorRole><NamesBeforeKey>Ada</NamesBeforeKey>
<KeyNames>Öst</KeyNames><BiographicalNote>Lebt am Meer.</BiographicalNote></Contributor>
<Contributor><ContributorRole>B06</ContributorRole><PersonName>Bo West</PersonName></Contributor>
<Language><LanguageRole>01</LanguageRole><LanguageCode>ger</LanguageCode></Language>
<Subject><SubjectSchemeIdentifier>91</SubjectSchemeIdentifier>
<SubjectHeadingText>Düne</SubjectHeadingText></Subject></DescriptiveDetail>
<CollateralDetail><TextContent><TextType>06</TextType><Text>Grandios!</Text></TextContent>
<TextContent><TextType>03</TextType><Text textformat="05"><p>{ABSTRACT}</p></Text></TextContent>
</CollateralDetail>
<PublishingDetail><Publisher><PublishingRole>01</PublishingRole>
<PublisherName>{PUBLISHER}</PublisherName></Publisher>
<PublishingDate><PublishingDateRole>01</PublishingDateRole><Date>2020</Date></PublishingDate>
</PublishingDetail></Product></ONIXMessage>
"""
_SHORT_ONIX_2 = f"""{_DECLARED}<!DOCTYPE ONIXmessage SYSTEM "onix-international.dtd">
<ONIXmessage><product><a001>example.17</a001><a002>03</a002>
<productidentifier><b221>06</b221><b244>{DOI}</b244></productidentifier>
<series><b018>{SERIES}</b018></series>
<title><b202>01</b202><b203>Die D&uuml;nen</b203><b029>ein Führer</b029></title>
<contributor><b035>A01</b035><b037>{AUTHOR}</b037></contributor>
<language><b253>01</b253><b252>ger</b252></language>
<subject><b067>27</b067><b070>Düne</b070></subject>
<othertext><d102>01</d102><d104><![CDATA[<p>{ABSTRACT}</p>]]></d104></othertext>
<publisher><b291>01</b291><b081>{PUBLISHER}</b081></publisher><b003>2020</b003>
</product></ONIXmessage>
"""
OJS = f"""{_DECLARED}<issue xmlns="http://pkp.sfu.ca"><articles>
<article locale="de" current_publication_id="8"><id type="internal">17</id>
<submission_file><file><embed encoding="base64">QUJD</embed></file></submission_file>
<publication date_published="2020"><id type="internal">8</id><id type="doi">{DOI}</id>
<title locale="de">Die Dünen</title><subtitle locale="de">ein Führer</subtitle>
<abstract locale="de">&lt;p&gt;{ABSTRACT}&lt;/p&gt;</abstract>
<subjects locale="de"><subject>Düne</subject></subjects>
<authors><author><givenname locale="de">Ada</givenname><familyname locale="de">Öst</familyname>
<email>ada@example.org</email></author></authors></publication>
<publication><id type="internal">9</id><title locale="de">Entwurf</title></publication>
</article></articles></issue>
"""
CROSSREF = f"""{_DECLARED}<doi_records><doi_record><crossref><book book_type="monograph">
<book_series_metadata language="de"><series_metadata><titles><title>{SERIES}</title></titles>
</series_metadata>
<contributors><person_name contributor_role="author"><given_name>Ada</given_name>
<surname>Öst</surname><affiliation>Kiel</affiliation></person_name></contributors>
<titles><title>Die <i>Dünen</i></title><subtitle>ein Führer</subtitle></titles>
<jats:abstract xmlns:jats="http://www.ncbi.nlm.nih.gov/JATS1"><jats:title>Abstract</jats:title>
<jats:p>{ABSTRACT}</jats:p></jats:abstract>
<publication_date><month>22</month><year>2020</year></publication_date>
<publisher><publisher_name>{PUBLISHER}</publisher_name></publisher>
<doi_data><doi>{DOI}</doi></doi_data>
<citation_list><citation><doi>10.5555/other</doi></citation></citation_list>
</book_series_metadata></book></crossref></doi_record></doi_records>
"""

TEXTS = {
    "aleph": _ALEPH,
    **{name: json.dumps(value, ensure_ascii=False, indent=1) for name, value in _JSON.items()},
    "field lists on a line": json.dumps(_JSON["field lists"]) + "\n",
    "pica plain": _pica("$", "\n"),
    "pica download": "SET: S1 [1] TTL: 1 PPN: 10000017X\n\n" + _pica("ƒ", "\n"),
    "pica normalised": _pica("\x1f", "\x1e") + "\n",
    "pica binary": _pica("\x1f", "\x1e") + "\x1d",
    "pica xml": f"{_DECLARED}<record>{_pica_xml('datafield', 'tag', 'subfield', 'code')}</record>",
    "ppxml": f"{_DECLARED}<record><global>{_pica_xml('tag', 'id', 'subf', 'id')}</global></record>",
    "onix": ONIX,
    "onix short": _SHORT_ONIX_2,
    "ojs native": OJS,
    "crossref xml": CROSSREF,
}
