"""Subject headings as MEDLINE, PsycINFO and their like write them: "*Heading/qualifier"."""

import re

_MESH_QUALIFIERS = frozenset(
    """abnormalities|administration & dosage|adverse effects|agonists|analogs & derivatives|analysis
|anatomy & histology|antagonists & inhibitors|biosynthesis|blood|blood supply|cerebrospinal fluid
|chemical synthesis|chemically induced|chemistry|classification|complications|congenital
|contraindications|cytology|deficiency|diagnosis|diagnostic imaging|diagnostic use|diet therapy
|drug effects|drug therapy|economics|education|embryology|enzymology|epidemiology|ethics|ethnology
|etiology|genetics|growth & development|history|immunology|injuries|innervation|instrumentation
|isolation & purification|legislation & jurisprudence|manpower|metabolism|methods|microbiology
|mortality|nursing|organization & administration|parasitology|pathogenicity|pathology
|pharmacokinetics|pharmacology|physiology|physiopathology|poisoning|prevention & control|psychology
|radiation effects|radiography|radionuclide imaging|radiotherapy|rehabilitation|secondary|secretion
|standards|statistics & numerical data|supply & distribution|surgery|therapeutic use|therapy
|toxicity|transmission|transplantation|trends|ultrasonography|ultrastructure|urine|utilization
|veterinary|virology""".replace("\n", "").split("|")
)
_OVID_QUALIFIER = re.compile(r"[a-z]{2} \[[^\[\]]+\]")  # as in "dt [Drug Therapy]"
_COCHRANE_QUALIFIERS = re.compile(r" \[([^\[\]]{1,300})\]$")  # as in "Pain [*therapy, etiology]"
_STAR = re.compile(r"(?:^|[/\[])\s?\*\s?\w")


def bare(heading: str) -> str:
    """Without the star and the qualifiers, which no scheme has in its names."""
    if heading.endswith("]") and (listed := _COCHRANE_QUALIFIERS.search(heading)):
        qualifiers = [one.strip(" *") for one in listed[1].split(",")]
        heading = heading[: listed.start()] if all(map(_is_qualifier, qualifiers)) else heading
    if "*" not in heading and "/" not in heading:
        return heading
    parts = heading.strip().split("/")
    while len(parts) > 1 and _is_qualifier(parts[-1].strip(" *")):
        parts.pop()
    return re.sub(r"^\*\s?(?=\w)", "", "/".join(parts))


def is_major(heading: str) -> bool:
    return "*" in heading and bool(_STAR.search(heading.strip()))


def _is_qualifier(text: str) -> bool:
    return text.replace(" and ", " & ") in _MESH_QUALIFIERS or bool(_OVID_QUALIFIER.fullmatch(text))
