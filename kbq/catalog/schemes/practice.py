"""Learns from the labels how the catalogue spells and codes the parts of its headings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import TypeVar

import msgspec

from kbq.catalog.schemes.headings import tidied
from kbq.catalog.schemes.scheme import Scheme
from kbq.db import labels, practice, schemes
from kbq.db.engine import Tx, lock_catalog
from kbq.db.labels import Run
from kbq.db.practice import Practice, Subdivision
from kbq.formats.marc_vocabularies import HEADINGS
from kbq.records import Category
from kbq.subjects import Form, Subject, heading_key, parts_of, spelling_key, text_of

_Value = TypeVar("_Value")

# Rules of cataloguing change, so a use counts for this share of the next one.
_DECAY = 0.9
_RECENT_USES = 50
_LONGEST_SUBDIVISION = 200


def label_of(scheme: Scheme, subject: Subject, row: int) -> tuple[int, Run]:
    """Gives the label for a subject that matches this row, and what its heading adds to that."""
    category = scheme.by_row[row]
    if not (scheme.subdivisions or (scheme.marc_source and category.form is None)):
        return row, labels.BARE
    main, subdivisions = category, tuple[str, ...]()
    if scheme.subdivisions:
        if "--" in category.name:
            _, main, subdivisions, _ = scheme.headings[category.id]
            row = scheme.row_of(main.id)
        rest = subject.parts[_parts_meant(scheme, subject, category) :]
        subdivisions += tuple(text for text in rest if len(text) <= _LONGEST_SUBDIVISION)
    codes = subject.subdivisions[-len(subdivisions) :] if subdivisions else ""
    return row, Run(subdivisions, codes, None if main.form else _form_of(main, subject))


def _parts_meant(scheme: Scheme, subject: Subject, category: Category) -> int:
    """Counts the parts at the start of the subject that stand for the category."""
    parts = subject.parts
    if len(parts) == 1:
        return 1
    length = len(parts_of(category.name))
    if "--".join(parts[:length]) == category.name:
        return length
    row = scheme.row_of(category.id)
    ends = range(len(parts), 0, -1)
    matched = scheme.match_each(starts := ["--".join(parts[:end]) for end in ends])
    return next(
        (end for end, start in zip(ends, starts, strict=True) if matched[start] == row), length
    )


def _form_of(category: Category, subject: Subject) -> Form | None:
    """Gives the category in the field and subfields of a subject that spells out its name."""
    if (whole := subject.form) is None or whole.field not in HEADINGS:
        return None
    parts = parts_of(category.name)
    subfields = whole.main.subfields + whole.subdivisions[: len(parts) - 1]
    form = Form(whole.field, whole.indicator, subfields)
    if (text := text_of(form)) == category.name:
        return form
    if heading_key(text) != heading_key(category.name):
        return None
    if len(subfields) == len(parts):  # in the scheme's own spelling
        subfields = tuple((code, part) for (code, _), part in zip(subfields, parts, strict=True))
    return Form(whole.field, whole.indicator, subfields)


def recount(tx: Tx, scheme: Scheme) -> Scheme:
    """Brings the scheme's practice up to date, and returns the scheme as it is then."""
    if not (scheme.subdivisions or scheme.marc_source or scheme.practice):
        return scheme
    counted = _counted(scheme, labels.every_run(tx, scheme.id))
    known = practice.of_scheme(tx, scheme.id)
    given = {key: used for key, used in known.subdivisions.items() if not used.uses}
    counted = counted._replace(subdivisions={**given, **counted.subdivisions})
    if counted == known:
        return scheme
    lock_catalog(tx)
    practice.clear(tx, scheme.id)
    practice.add(tx, scheme.id, counted)
    return Scheme.read(tx, schemes.change(tx, scheme.id, practice=counted.digest()))


def add_new(tx: Tx, scheme: Scheme, paper_ids: Iterable[int]) -> None:
    """Notes the subdivisions that only these papers have, without counting all labels again."""
    if not scheme.subdivisions:
        return
    runs = list(chain.from_iterable(labels.runs_of_papers(tx, scheme.id, paper_ids).values()))
    if scheme.headings.unused(text for _, run in runs for text in run.subdivisions):
        _add_unknown(tx, scheme, _counted(scheme, runs).subdivisions)


def add_given(tx: Tx, scheme: Scheme, subdivisions: Iterable[tuple[str, str, str]]) -> None:
    """Notes those of a model's file. They have no uses, and last until the labels have some."""
    given = {
        key: Subdivision(tidied(text), within, last, 0)
        for text, within, last in subdivisions
        if (key := spelling_key(text))
    }
    if scheme.subdivisions and given:
        _add_unknown(tx, scheme, given)


def _add_unknown(tx: Tx, scheme: Scheme, subdivisions: Mapping[str, Subdivision]) -> None:
    known = practice.of_scheme(tx, scheme.id)
    new = {key: used for key, used in subdivisions.items() if key not in known.subdivisions}
    practice.add(tx, scheme.id, Practice(new, {}))
    digest = Practice({**known.subdivisions, **new}, known.forms).digest()
    schemes.change(tx, scheme.id, practice=digest)


def _counted(scheme: Scheme, newest_first: Iterable[tuple[int, Run]]) -> Practice:
    uses = defaultdict[str, list[tuple[int, str, bool]]](list)
    forms, follows = defaultdict[int, list[Form]](list), dict[str, str]()
    for age, (row, run) in enumerate(newest_first):
        last = len(run.subdivisions) - 1
        for at, code in enumerate(run.codes.rjust(last + 1)):
            uses[run.subdivisions[at]].append((age, code, at == last))
            if at and code == " ":
                follows.setdefault(run.subdivisions[at], run.subdivisions[at - 1])
        if run.form:
            forms[row].append(run.form)
            for code, text in run.form.subdivisions if len(run.form.subfields) > 1 else ():
                uses[text].append((age, code, last < 0))
    spellings = defaultdict[str, Counter[str]](Counter)
    for text in sorted(uses):
        spellings[spelling_key(text)][text] = len(uses[text])
    spellings.pop("", None)
    subdivisions = {key: _subdivision(texts, uses) for key, texts in spellings.items()}
    subdivisions |= _with_guesses(scheme, subdivisions, follows)
    encoded = {row: msgspec.json.encode(_usual(seen)).decode() for row, seen in forms.items()}
    return Practice(subdivisions, encoded)


def _with_guesses(
    scheme: Scheme, counted: Mapping[str, Subdivision], follows: Mapping[str, str]
) -> dict[str, Subdivision]:
    """Codes those that no label has coded. One that had a code before keeps it."""
    headings = scheme.headings
    uncoded = {key: used for key, used in counted.items() if not used.code}
    coded = dict(headings.practice.subdivisions)
    coded |= {key: used for key, used in counted.items() if used.code}
    guessed = headings.guessed_codes(headings.unused(used.text for used in uncoded.values()))
    found = {}
    for key, used in uncoded.items():
        if key in coded:
            found[key] = used._replace(code=coded[key].code, last_code=coded[key].last_code)
            continue
        code = guessed[used.text]
        if before := coded.get(spelling_key(follows.get(used.text, ""))):
            code = headings.code_after(before.code, used.text, code)
        found[key] = used._replace(code=code, last_code=code)
    return found


def _subdivision(
    spellings: Counter[str], uses: Mapping[str, list[tuple[int, str, bool]]]
) -> Subdivision:
    coded = sorted(use for text in spellings for use in uses[text] if use[1] != " ")
    anywhere = [code for _, code, _ in coded]
    within, last = (
        _usual([code for _, code, is_last in coded if is_last == wanted] or anywhere or [""])
        for wanted in (False, True)
    )
    return Subdivision(tidied(spellings.most_common(1)[0][0]), within, last, spellings.total())


def _usual(newest_first: Sequence[_Value]) -> _Value:
    weights = defaultdict[_Value, float](float)
    for age, value in enumerate(newest_first[:_RECENT_USES]):
        weights[value] += _DECAY**age
    return max(weights, key=weights.__getitem__)
