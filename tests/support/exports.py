"""Two papers as each system would export them. The samples are model-written."""

import io
import json

import openpyxl
import pymarc

TITLE, ABSTRACT, DOI = "Gödel & the stars", "We count 50% of comets.", "10.1000/abc_1"
OAI = (
    '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">'
    "<responseDate>{}</responseDate>{}</OAI-PMH>"
)


def oai_record(identifier, title=None, *fields):
    if title is None:
        header = f'<header status="deleted"><identifier>{identifier}</identifier></header>'
        return f"<record>{header}</record>"
    return (
        f"<record><header><identifier>{identifier}</identifier></header><metadata>"
        f'<dc xmlns="http://purl.org/dc/elements/1.1/"><title>{title}</title>{"".join(fields)}</dc>'
        "</metadata></record>"
    )


def oai_reply(*records, token="", date="2026-03-01T10:00:00Z"):
    listed = f"{''.join(records)}<resumptionToken>{token}</resumptionToken>"
    return OAI.format(date, f"<ListRecords>{listed}</ListRecords>")


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


def _marc_records():
    def field(tag, **subfields):
        listed = [pymarc.Subfield(*one) for one in subfields.items()]
        return pymarc.Field(tag, pymarc.Indicators(" ", " "), listed)

    first = [
        pymarc.Field("001", data="007"),
        field("245", a=f"{TITLE} /", c="by somebody."),
        field("260", c="c2020."),
        field("520", a=ABSTRACT),
        field("650", a="Astronomy."),
    ]
    return [pymarc.Record(fields=fields) for fields in (first, [field("245", a="Cells.")])]


def _marc8():
    """The diaeresis comes before its letter, and takes as many bytes as in UTF-8."""
    data = [one.as_marc().replace("ö".encode(), b"\xe8o") for one in _marc_records()]
    return b"".join(one[:9] + b" " + one[10:] for one in data)


_crossref = {
    "DOI": DOI,
    "member": "1",
    "title": ["G&#246;del &amp; the <i>stars</i>"],
    "abstract": f"<jats:title>Abstract</jats:title><jats:p>{ABSTRACT}</jats:p>",
    "issued": {"date-parts": [[2020]]},
    "subject": ["Astronomy"],
}
_openalex = {
    "id": "https://openalex.org/W1",
    "title": TITLE,
    "publication_year": 2020,
    "abstract_inverted_index": {word: [n + 8] for n, word in enumerate(ABSTRACT.split())},
    "topics": [{"display_name": "Biology"}],  # a classifier's guess
    "mesh": [{"descriptor_name": "Astronomy"}],
}
_csl = {"id": 1, "type": "book", "title": TITLE, "abstract": ABSTRACT, "keyword": "astro, comets"}
_arxiv = {"id": "0704.0010", "title": 'G\\"odel \\& the\n  stars', "abstract": ABSTRACT}

TEXTS = {
    "scopus": "Authors,Title,Year,DOI,Abstract,Author Keywords,Funding Text 1,EID\n"
    f"A,{TITLE},2020,{DOI},{ABSTRACT},Astronomy; comets,thanks,more thanks,2-s2.0-1\n"
    "B,Cells,2021,,[No abstract available],,,2-s2.0-2\n",
    "wos": "PT\tTI\tAB\tID\tWC\tPY\tUT\n"
    f'J\t{TITLE}\t{ABSTRACT}\t"OPEN\tAstronomy\t2020\tWOS:1\t\n'
    "J\tCells\t\t\t\t\tWOS:2\t\n",
    "ieee": "Document Title,Abstract,Publication Year,IEEE Terms\n"
    f"{TITLE},{ABSTRACT},2020,Astronomy\n"
    "Cells,,,\n",
    "dspace": "id,dc.title,dc.title[en],dc.description.abstract[en],dc.date.issued,dc.subject[en]\n"
    f"u1,,{TITLE},{ABSTRACT},2020,comets||Astronomy::id::600\nu2,Cells,,,,\n",
    "crossref": json.dumps(
        {
            "message": {
                "items": [_crossref, {"DOI": "10.1000/2", "member": "1", "title": ["Cells"]}],
                "n": 2,
            }
        }
    ),
    "openalex": json.dumps(
        {"meta": {}, "results": [_openalex, {"title": "Cells", "abstract_inverted_index": None}]},
        indent=1,
    ),
    "csl": json.dumps(
        [_csl | {"issued": {"date-parts": [["2020"]]}}, {"title": "Cells"}], indent=1
    ),
    "arxiv": json.dumps(_arxiv | {"submitter": "", "categories": "astro x", "update_date": "2020"})
    + '\n{"title": "Cells", "submitter": null}\n',
    "bibtex": '@string{s = "stars"}\n@article{a,\n  Title = {{G\\"{o}del} \\& the } # s,\n'
    f'  abstract = "{ABSTRACT}", year = 2020, keywords = {{Astronomy, comets}}}}\n'
    "% a comment\n@book{b, title={Cells}, note={a}, note={b}}\n",
    "ris": "TY  - JOUR\nTI  - Gödel &\nthe stars\n"
    f"AB  - {ABSTRACT}\nPY  - 2020///\nKW  - comets\nAstronomy\nER  - \n\n"
    "TY  - BOOK\nT1  - Cells\nER  -",
    "citation-network": f"#*{TITLE}\n#@A\n#t2020\n#fastro\n#index1\n#%5\n#!{ABSTRACT}\n\n"
    "#*Cells\n#index2\n",
    "oai": oai_reply(
        oai_record(
            "oai:1",
            "Gödel &amp; the stars",
            "<description>Comment: twelve pages and many fine figures</description>",
            f"<description>{ABSTRACT}</description><subject>Astronomy</subject><date>2020</date>",
        ),
        oai_record("oai:0"),
        oai_record("oai:2", "Cells"),
    ),
    "marcxml": "<collection>"
    + "".join(pymarc.record_to_xml(one, namespace=True).decode() for one in _marc_records())
    + "</collection>",
}
BINARIES = {
    "marc": b"".join(one.as_marc() for one in _marc_records()),
    "marc-8": _marc8(),
    "xlsx": workbook(
        ["Our papers"],
        ["Title", "Abstract", "Year", "Categories"],
        [TITLE, ABSTRACT, 2020, "astro"],
        ["Cells"],
    ),
}


def pdf(text, trailer=""):
    """Without a table of offsets, which readers of PDF rebuild."""
    page = f"BT /F 12 Tf 20 700 Td ({text}) Tj ET"
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(page)}>>stream\n{page}\nendstream",
    )
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n"


def typeset(*pages, title=""):
    """A PDF whose pages are lists of lines, each a size and a text."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for lines in pages:
        shown = " ".join(f"/F {size} Tf 0 {-1.5 * size} Td ({text}) Tj" for size, text in lines)
        stream, contents = f"BT 20 780 Td {shown} ET", f"/Contents {len(objects) + 2} 0 R"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{contents}/Resources{font}>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    objects.append(f"<</Title({title})>>")
    trailer = f"/Info {len(objects)} 0 R"
    body = "".join(f"{number} 0 obj\n{part}\nendobj\n" for number, part in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()
