"""The subjects of a product in ONIX, each with its vocabulary. Its other fields are in systems/."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kbq.formats.papers import marc_subjects
from kbq.formats.papers.raw_marc import RawField, record_of
from kbq.formats.xml_stream import text_of
from kbq.records import Record
from kbq.subjects import Giver, from_givers, texts

# ONIX's list 27, with the MARC field and source code of each scheme.
_CLASSIFICATIONS = {
    **dict.fromkeys(("01", "02", "36"), ("082", "")),
    **dict.fromkeys(("93", "94", "95", "96", "97", "98", "99"), ("084", "thema")),
    **dict.fromkeys(("12", "13", "14", "15", "16", "17"), ("084", "bicssc")),
    "03": ("050", ""),
    "05": ("060", ""),
    "09": ("080", ""),
    "10": ("084", "bisacsh"),
    "18": ("084", "sdnb"),
    "32": ("084", "nur"),
    "48": ("084", "kssb"),
    "61": ("084", "jelc"),
    "66": ("084", "ykl"),
}
_THESAURI = {
    "04": "lcsh", "06": "mesh", "07": "nal", "08": "aat", "27": "gnd", "62": "cash", "63": "rvm",
    "64": "ysa", "71": "yso", "74": "sears", "91": "gnd", "A2": "sao", "A5": "ram",
    "A8": "lcshac", "B0": "eurovocen", "B6": "fast",
}  # fmt: skip
_KEYWORDS = ("20", "B2")
_OLD_MAIN_SUBJECTS = {"basicmainsubject": "10", "bicmainsubject": "12"}  # of ONIX 2


def with_subjects(record: Record, product: Any) -> Record:
    """`product` has the reference names, in lower case."""
    subjects = marc_subjects.of_fields(record_of("", _fields(product)).fields)
    keywords = record.keywords or tuple(texts(from_givers(subjects, Giver.AUTHOR)))
    # A publisher is no cataloguer, and must not overrule one.
    given = tuple(subject.given_by(Giver.AUTHOR) for subject in subjects)
    return replace(record, subjects=given, keywords=keywords or None)


def _fields(product: Any) -> Iterator[RawField]:
    for name, scheme in _OLD_MAIN_SUBJECTS.items():
        yield from (_field(scheme, text_of(code), "") for code in product.iterchildren(name))
    listed = product.xpath("mainsubject | subject | descriptivedetail/subject")
    for subject in sorted(
        listed, key=lambda s: s.tag == "subject" and s.find("mainsubject") is None
    ):
        scheme = subject.xpath(
            "normalize-space(subjectschemeidentifier | mainsubjectschemeidentifier)"
        )
        text = subject.findtext("subjectheadingtext", "")
        yield _field(scheme.zfill(2), subject.findtext("subjectcode", ""), text)


def _field(scheme: str, code: str, text: str) -> RawField:
    code, text = code.strip(), text.strip()
    if scheme in _KEYWORDS:
        return RawField("653", subfields=[("a", text if ";" in text else text.replace(",", ";"))])
    if scheme in _CLASSIFICATIONS:
        tag, source = _CLASSIFICATIONS[scheme]
        return RawField(tag, subfields=[("a", code or text), ("2", source)])
    # The codes of a trade's or a publisher's own scheme could be anybody's.
    source = _THESAURI.get(scheme, "")
    cited = [("0", code)] if source and text else []
    named = [("a", text or code if source else text), ("2", source or f"onix{scheme}")]
    return RawField("650", " 7", [*named, *cited])
