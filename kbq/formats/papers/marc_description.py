"""What a MARC 21 or UNIMARC record says of its work, under the keys of systems/other.toml."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from kbq.formats.papers.marc_subjects import unpunctuated
from kbq.formats.papers.versions import marked
from kbq.text import clean

Values: TypeAlias = defaultdict[str, list[str]]

# A title's subfields, each with the mark that a record without punctuation leaves out before it.
# The dates in $f and $g are those of the material, and $c and $h have its makers and its medium.
_TITLE_PARTS = {"a": " ;", "b": " :", "k": " :", "n": ".", "p": ".", "s": "."}
_PUNCTUATED = (":", ";", "=", "/", ".", ",", "?", "!")
# Around words that do not sort, as Aleph, Alma and MAB have them. `clean` takes MARC's own away.
_NONFILING = re.compile(r"<<([^<>]{0,100})>>|¬([^¬]{1,20})¬")
_ELISION_GAP = re.compile(r"(?<=['’])(>>|¬) ")
# What stands in a field whose text is only in its 880.
_PLACEHOLDER = re.compile(
    r"[\W_]*(?:(?:untitled|no title|title)[\W_]*)?"
    r"|[\[(<].{0,50}\b(?:tit(?:le|el|re)|script|characters?|vernacular|880)\b.{0,50}[\])>]\W*"
    r"|\W*(?:(?:title|text) in \w+(?: script| characters)?|in \w+ (?:script|characters))\W*"
    r"|\[(?:in )?(?:arabic|chinese|cyrillic|greek|hebrew|japanese|korean|russian|thai)\]\W*",
    re.I,
)
_UNKNOWN = re.compile(
    r"\W*(?:s\.\s?n|sine nomine|.*not identified|.*nicht ermittelbar|.*non identifié)\W*", re.I
)
_ORIGINAL_SCRIPT = "880"
_PARALLEL_TITLE, _RELATED_RESOURCE = "1", "2"  # the second indicators of 246 and 856
_SUMMARIES = {"1": "520_review", "4": "520_advice"}  # by the first indicator of 520
_IMPRINTS = {"0": "264_producer", "1": "264", " ": "264"}  # by the second indicator of 264
# Relator codes, and the start of the terms.
_AUTHORS = ("aut", "cre", "dis", "070", "verf", "joint aut", "co-aut", "corporate", "kirj", "förf")
_ISSUERS = (*_AUTHORS, "isb", "issu", "spn", "spon", "herausgebendes", "orm", "organi", "veranst")
_BODIES = {"110": "ab", "111": "ae", "710": "ab", "711": "ae", "810": "ab", "811": "ae"}
# The codes that MARC has withdrawn, most of which ISO has since given to other languages.
_FORMER_LANGUAGES = {
    "cam": "khm", "esp": "epo", "eth": "gez", "far": "fao", "fri": "fry", "gae": "gla",
    "gag": "glg", "gal": "orm", "gua": "grn", "int": "ina", "iri": "gle", "kus": "kos",
    "lan": "oci", "lap": "smi", "max": "glv", "mla": "mlg", "sao": "smo", "scc": "srp",
    "scr": "hrv", "sho": "sna", "snh": "sin", "sso": "sot", "swz": "ssw", "tag": "tgl",
    "taj": "tgk", "tar": "tat", "tsw": "tsn",
}  # fmt: skip
_FIXED_LENGTH = 40  # of 008
_LANGUAGE_AT_END = re.compile(r" ([a-z]{3})[ dorsx|][cdu|]$")
_UNIMARC_SUBFIELDS = {"606": "ajxyz", "210": "d", "214": "d", "461": "t", "463": "t", "856": "u"}
_YEAR = re.compile(r"[12]\d{3}")


def of_marc21(fields: Sequence[Any]) -> Values:
    values: Values = defaultdict(list)
    for tag, field, repeats in _in_all_scripts(fields):
        if tag == "008":
            values["008"] += _YEAR.findall(field.data[7:11])
            values["008_language"] += _fixed_language(field.data)
        elif field.control_field:
            values[tag].append(clean(field.data))
        elif not repeats or tag in ("245", "242", "246", "505", "520"):
            for key, text in _statements(tag, field):
                values[f"880_{key}" if repeats else key].append(text)
    return values


def _in_all_scripts(fields: Sequence[Any]) -> Iterator[tuple[str, Any, bool]]:
    """Yield each field with the tag that it stands for, and whether it repeats another.

    An 880 has a field in its original script. It takes the place of one that is absent or empty.
    """
    originals: defaultdict[str, list[Any]] = defaultdict(list)
    for field in fields:
        if field.tag == _ORIGINAL_SCRIPT and not _is_placeholder(field):
            originals[field.get("6", "").strip()[:3]].append(field)
    romanised = set()
    for field in fields:
        if field.tag != _ORIGINAL_SCRIPT and not (
            field.tag in originals and _is_placeholder(field)
        ):
            romanised.add(field.tag)
            yield field.tag, field, False
    for tag, listed in originals.items():
        yield from ((tag, field, tag in romanised) for field in listed if tag >= "010")


def _is_placeholder(field: Any) -> bool:
    return not field.control_field and bool(
        _PLACEHOLDER.fullmatch(" ".join(_parts(field, "abknpt")))
    )


def _statements(tag: str, field: Any) -> Iterable[tuple[str, str]]:
    match tag:
        case "245":
            dates = " ".join(_parts(field, "fg"))
            years = (("245_date", year) for year in _YEAR.findall(dates))
            return [(tag, _title(field) or unpunctuated(dates)), *years]
        case "242":
            return [(tag, marked(_title(field), field.get("y")))]
        case "246":
            return [(tag, _title(field))] if field.indicator2 == _PARALLEL_TITLE else []
        case "505":
            return [(tag, _contents(field, "at"))]
        case "520":
            return [(_SUMMARIES.get(field.indicator1, tag), " ".join(_parts(field, "ab")))]
        case "260" | "264":
            key = tag if tag == "260" else _IMPRINTS.get(field.indicator2, "264_other")
            years = ((key, year) for year in _YEAR.findall(" ".join(_parts(field, "c"))))
            return [*years, *((f"{key}_name", name) for name in _publishers(field, "b"))]
        case "041":  # older records run their codes together
            listed = (code[:3] if code[:6].isalpha() else code for code in _parts(field, "ad"))
            return [(tag, _FORMER_LANGUAGES.get(code, code)) for code in listed]
        case "100" | "700":
            is_author = tag == "100" or _has_role(field, "e4", _AUTHORS)
            return [("authors", unpunctuated(name)) for name in _parts(field, "a") if is_author]
        case "110" | "111" | "710" | "711" | "810" | "811" | "800":
            return _bodies_and_series(tag, field)
        case "650":
            return [(tag, " -- ".join(map(unpunctuated, _parts(field, "avxyz"))))]
        case "856" if field.indicator2 == _RELATED_RESOURCE:
            return []
    codes = {"760": "t", "773": "t", "856": "u"}.get(tag, "a")
    return [(tag, unpunctuated(part)) for part in _parts(field, codes)]


def _title(field: Any) -> str:
    title = ""
    for code, value in field.subfields:
        text = _sortable(value)
        if code == "h" and title:  # the mark before the next part follows the medium
            title += text[-2:] if text.endswith((" :", " =", " ;")) else ""
        elif code in _TITLE_PARTS and text:
            has_mark = not title or title.endswith(_PUNCTUATED) or text.startswith(_PUNCTUATED)
            title = f"{title}{'' if has_mark else _TITLE_PARTS[code]} {text}".lstrip()
    return unpunctuated(title)


def _contents(field: Any, codes: str) -> str:
    return " -- ".join(filter(None, (part.rstrip(" /;-") for part in _parts(field, codes))))


def _publishers(field: Any, codes: str) -> list[str]:
    """Brackets say that the cataloguer took the name from elsewhere, and may span subfields."""
    names = (name for name in _parts(field, codes) if not _UNKNOWN.fullmatch(name))
    return [unpunctuated(re.sub(r"[\[\]]", "", name)) for name in names]


def _bodies_and_series(tag: str, field: Any) -> Iterator[tuple[str, str]]:
    """Name a body with its subordinate units, whether or not they are punctuated."""
    units = filter(None, map(unpunctuated, _parts(field, _BODIES.get(tag, "a"))))
    name = ". ".join(units).replace(".. ", ". ")
    roles = "j4" if tag.endswith("11") else "e4"
    if tag.startswith("8"):  # a series under its author's name
        for title in _parts(field, "t")[:1]:
            yield "8xx", f"{name.removesuffix('.')}. {unpunctuated(title)}".removeprefix(". ")
        if tag in _BODIES:
            yield "bodies", name
    elif tag.startswith("1"):
        yield "authors", name
    elif _has_role(field, roles, _ISSUERS):
        yield "bodies", name


def _has_role(field: Any, codes: str, wanted: tuple[str, ...]) -> bool:
    """An added entry may also be an editor, a supervisor, or the author of another work."""
    roles = [relator.rpartition("/")[2].lower().strip("[(") for relator in _parts(field, codes)]
    return not field.get("t") and (not roles or any(role.startswith(wanted) for role in roles))


def _fixed_language(fixed: str) -> list[str]:
    """A program that tidies XML closes up the blanks before the code."""
    moved = _LANGUAGE_AT_END.search(fixed) if len(fixed) != _FIXED_LENGTH else None
    code = moved[1] if moved else fixed[35:38]
    return [_FORMER_LANGUAGES.get(code, code)] if re.fullmatch("[A-Za-z]{3}", code) else []


def of_unimarc(fields: Iterable[Any]) -> Values:
    values: Values = defaultdict(list)
    for field in fields:
        tag = field.tag
        if field.control_field:
            values[tag] += [] if tag == "003" else [clean(field.data)]
            continue
        parts = _parts(field, _UNIMARC_SUBFIELDS.get(tag, "a"))
        if tag == "200":  # it is repeated for each script
            values["200"].append(": ".join(map(unpunctuated, _parts(field, "aehi"))))
            values["200_parallel"] += [title.lstrip("= ") for title in _parts(field, "d")]
        elif tag == "100":
            values["100"] += _YEAR.findall(field.get("a", "")[9:13])
        elif tag in ("210", "214"):
            values[tag] += _YEAR.findall(" ".join(parts))
            values["publisher"] += _publishers(field, "c")
        elif tag in ("700", "701") or (tag == "702" and _has_role(field, "4", _AUTHORS)):
            values["authors"].append(", ".join(map(unpunctuated, _parts(field, "ab"))))
        elif tag in ("710", "711") or (
            tag == "712" and _has_role(field, "4", ("070", "475", "557", "723"))
        ):
            values["bodies"].append(", ".join(map(unpunctuated, _parts(field, "ab"))))
        elif tag == "327":
            values[tag].append(_contents(field, "abcd"))
        elif tag == "606":
            values["606"].append(" -- ".join(parts))
        else:
            language = field.get("z") if tag in ("330", "510", "541") else None
            values[tag] += [marked(part, language) for part in parts]
    return values


def _parts(field: Any, codes: str) -> list[str]:
    return list(map(_sortable, field.get_subfields(*codes)))


def _sortable(text: str) -> str:
    if "<<" in text or "¬" in text:
        text = _NONFILING.sub(r"\1\2", _ELISION_GAP.sub(r"\1", text))
    return clean(text)
