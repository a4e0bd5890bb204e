"""Makes a version of a scheme from the headings or class numbers of the stored records."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise

from kbq.catalog.schemes import versions
from kbq.catalog.schemes.class_numbers import DEWEY_DIGITS, Classification
from kbq.catalog.schemes.given_subjects import given_subjects
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.schemes.takeover import Takeover
from kbq.db import decisions, models, schemes
from kbq.db.engine import Tx, lock_catalog
from kbq.db.schemes import SchemeRow
from kbq.db.terms import subject_key
from kbq.errors import ArgumentError, ConflictError, counted
from kbq.formats import marc_vocabularies as marc
from kbq.formats.marc_vocabularies import Place
from kbq.records import Category, match_key
from kbq.results.categories import SchemeLoad
from kbq.subjects import NAMES, Form, Subject, name_kind, parts_of, spelling_key, text_of

_LONGEST_ID = 200
_SUBDIVIDED_SHARE = 0.01  # under which "--" in subjects without subfields is an accident


@dataclass
class _Usage:
    """How the records have one main heading or class."""

    papers: int = 0
    subjects: Counter[Subject] = field(default_factory=Counter)

    @property
    def has_kind(self) -> bool:
        return any(subject.form for subject in self.subjects)


def derive(
    tx: Tx,
    name: str,
    marc_source: str,
    *,
    digits: int | None,
    min_papers: int,
    dry_run: bool,
    yes: bool,
) -> SchemeLoad:
    """Categories that a publisher's file gave stay as they are."""
    lock_catalog(tx)
    before = versions.present_version(tx, name)
    _check_source(before, marc_source)
    given = given_subjects(tx, replace(before, marc_source=marc_source))
    place = Place.of(given.scheme.marc_field, marc_source)
    earlier = schemes.live_by_origin(tx, before.id, derived=True)
    decided = _decided(tx, before)
    settings: dict[str, object] = {
        "marc_source": marc_source,
        "marc_field": given.scheme.marc_field,
    }
    if marc.holds_numbers(place.field):
        digits = (
            digits or before.digits or (DEWEY_DIGITS if place.vocabulary == marc.DEWEY else None)
        )
        classification = Classification(place.vocabulary, digits)
        usage = _usage(given.by_paper(tx), lambda subject: classification.class_of(subject.text))
        fresh = _classes(classification, usage, min_papers, earlier, decided)
        in_use = {above for number in usage for above in (number, *classification.above(number))}
        gone = [
            old for old in earlier if in_use.isdisjoint((old.id, *classification.above(old.id)))
        ]
        settings["digits"] = digits
        first_settings: dict[str, object] = {"tagging": "primary"}
    elif digits:
        raise ArgumentError(f'"{marc_source}" has headings, and no class numbers.', "digits")
    else:
        key_of = cache(_key)
        usage = _usage(given.by_paper(tx), lambda subject: key_of(*_main_heading(subject)))
        known = _known_headings(usage, _join_names(usage), schemes.ever_derived(tx, before.id))
        fresh = _headings(usage, min_papers, known, decided)
        gone = [old for key, old in known if not (old.retired or key in usage)]
        first_settings = {"tagging": "equal", "subdivisions": _is_subdivided(usage.values())}
    if not usage:
        raise given.missing()
    if all(category.retired for category in fresh):
        most = counted(max(used.papers for used in usage.values()), "paper")
        raise ConflictError(f"No subject has more than {most}. Lower `min_papers=`.")
    takeover = Takeover([category for category in fresh if not category.retired])
    published = list(takeover.read(schemes.live_by_origin(tx, before.id, derived=False)))
    if not (yes or dry_run):
        _check_loss(
            before, sum(old.id not in decided for old in gone), is_related=takeover.is_related
        )
    if not (earlier and before.marc_source):  # later, they are the admin's
        settings |= first_settings
    own_ids = {match_key(category.id) for category in published}
    replaced = [old for old in fresh if old.retired and match_key(old.id) not in own_ids]
    categories = [*published, *takeover.derived(), *replaced]
    return versions.store_version(tx, name, categories, settings, dry_run=dry_run, yes=True)


def _check_source(scheme: SchemeRow, marc_source: str) -> None:
    if scheme.marc_source and marc.code_of(scheme.marc_source) != marc.code_of(marc_source):
        raise ConflictError(
            f'The scheme "{scheme.name}" has subjects from "{scheme.marc_source}". Give those from '
            f'"{marc_source}" a scheme of their own with `scheme=NAME`.'
        )


def _check_loss(scheme: SchemeRow, gone: int, *, is_related: bool) -> None:
    if 2 * gone > scheme.size:
        size = counted(scheme.size, "category", "categories")
        loss = (
            f'No record has {gone:,} of the {size} of the scheme "{scheme.name}" any more, and '
            "papers would lose those tags. Check that the whole catalogue is ingested."
        )
    elif not is_related:
        loss = (
            f'The scheme "{scheme.name}" has next to none of the records\' subjects. If it is '
            "another scheme, give them one of their own with `scheme=NAME`."
        )
    else:
        return
    raise ConflictError(f"Nothing was derived. {loss} To derive it all the same, use `yes=`.")


def _decided(tx: Tx, row: SchemeRow) -> set[str]:
    """What reviewers have chosen or an imported model knows is in use, even without a record."""
    scheme = Scheme.read(tx, row)
    chosen = {tag for made in decisions.latest(tx, row.id).values() for tag in made.categories}
    for model in models.all_models(tx):
        if model.scheme_id == row.id and model.data.imported:
            chosen.update(model.data.per_category)
    scheme.fetch(chosen)
    return {scheme.split(tag)[0] for tag in scheme.successors_of(chosen)}


def _usage(
    by_paper: Iterable[Sequence[Subject]], key_of: Callable[[Subject], str | None]
) -> dict[str, _Usage]:
    usage, key_of = defaultdict[str, _Usage](_Usage), cache(key_of)
    for subjects in by_paper:
        keys = set()
        for subject in subjects:
            if key := key_of(subject):
                usage[key].subjects[subject] += 1
                keys.add(key)
        for key in keys:
            usage[key].papers += 1
    return dict(usage)


def _is_subdivided(usage: Iterable[_Usage]) -> bool:
    subjects = [counts for used in usage for counts in used.subjects.items()]
    subdivided = sum(uses for subject, uses in subjects if len(subject.parts) > 1)
    is_common = subdivided > _SUBDIVIDED_SHARE * sum(uses for _, uses in subjects)
    return is_common or any(subject.subdivisions for subject, _ in subjects)


def _main_heading(subject: Subject) -> tuple[str, Form | None]:
    """Two hyphens may be part of a name. In a topic's $a, they stand for a forgotten subfield."""
    if (form := subject.form) is None:
        return subject.parts[0], None
    main = form.main
    if "--" in (text := text_of(main)) and main.field not in NAMES:
        text = parts_of(text)[0]
        return text, Form(main.field, main.indicator, (("a", text),))
    return text, main


def _key(heading: str, form: Form | None) -> str:
    """A name's key sorts after that of a topic with its spelling, which so gets the plain id."""
    key, kind = spelling_key(heading), name_kind(form)
    return f"{key}\n{kind}" if key and kind else key


def _join_names(usage: dict[str, _Usage]) -> dict[str, str]:
    """Counts subjects of no stated kind for the name of their spelling, unless a topic has it.

    Returns the key of the commonest name of each spelling.
    """
    keys = sorted((key for key in usage if "\n" in key), key=lambda key: (usage[key].papers, key))
    names = {key.partition("\n")[0]: key for key in keys}
    for spelling, key in names.items():
        if spelling in usage and not usage[spelling].has_kind:
            plain = usage.pop(spelling)
            usage[key].papers += plain.papers
            usage[key].subjects += plain.subjects
    return names


def _known_headings(
    usage: Mapping[str, _Usage], names: Mapping[str, str], derived: Iterable[Category]
) -> list[tuple[str, Category]]:
    """Gives each its key, the live ones last. Records may have begun or ceased to state a kind."""

    def key_today(old: Category) -> str:
        key, spelling = _key(old.name, old.form), spelling_key(old.name)
        if key in usage:
            return key
        if old.form is None:
            return names.get(spelling, key)
        return spelling if spelling in usage and not usage[spelling].has_kind else key

    return [(key_today(old), old) for old in sorted(derived, key=lambda old: not old.retired)]


def _headings(
    usage: Mapping[str, _Usage],
    min_papers: int,
    known: Sequence[tuple[str, Category]],
    decided: Set[str],
) -> list[Category]:
    """A heading keeps the id that it got first, whichever spelling becomes the commonest."""
    ids = {key: old.id for key, old in known}
    taken = {match_key(old.id) for _, old in known}
    found = {key: old for key, old in known if old.id in decided}
    for key, used in sorted(usage.items()):
        if used.papers >= min_papers or key in found:
            heading = _heading(used)
            found[key] = replace(heading, id=ids.get(key) or _free_id(heading, taken))
    # An address outranks a name, so one that two headings have would mislabel some records.
    addresses = Counter(subject_key(heading.uri) for heading in found.values() if heading.uri)
    return [
        replace(heading, uri=None)
        if heading.uri and addresses[subject_key(heading.uri)] > 1
        else heading
        for heading in found.values()
    ]


def _heading(used: _Usage) -> Category:
    spellings, addresses = Counter[str](), Counter[str]()
    forms = defaultdict[str, Counter[Form]](Counter)
    for subject, uses in used.subjects.items():
        text, form = _main_heading(subject)
        spellings[text] += uses
        if form:
            forms[text][form] += uses
        ids = (subject.main_id,) if subject.parts[1:] else subject.ids
        addresses.update(
            {cited: uses for cited in ids if cited.startswith(("http://", "https://"))}
        )
    # Of equally common spellings, one with capitals and a form is the more careful.
    name = min(spellings, key=lambda text: (-spellings[text], text not in forms, text))
    variants = {subject_key(text): text for text in sorted(spellings)}
    del variants[subject_key(name)]
    its_forms = forms.get(name) or next(iter(forms.values()), Counter())
    form = max(its_forms, key=its_forms.__getitem__, default=None)
    return Category(
        id="",
        name=name if name in forms or form is None else text_of(form),
        synonyms=tuple(variants.values()),
        uri=next((uri for uri, uses in addresses.items() if 2 * uses > addresses.total()), None),
        form=form,
        derived=True,
    )


def _free_id(heading: Category, taken: set[str]) -> str:
    """It is the name, less what would end it in a whole heading's tag or in a list of tags."""
    wanted = re.sub("-{2,}", "-", heading.name.replace("|", "/"))
    if match_key(wanted) in taken:
        wanted += f" #{heading.form.field if heading.form else marc.TOPICS}"
    if len(wanted) > _LONGEST_ID or match_key(wanted) in taken:
        digest = hashlib.sha256(_key(heading.name, heading.form).encode()).hexdigest()[:8]
        wanted = f"{wanted[:_LONGEST_ID]} #{digest}"
    taken.add(match_key(wanted))
    return wanted


def _classes(
    classification: Classification,
    usage: Mapping[str, _Usage],
    min_papers: int,
    earlier: Sequence[Category],
    decided: Set[str],
) -> list[Category]:
    """A broader class is added where it joins two or more, and takes the place of rare ones."""
    papers, branches = Counter[str](), defaultdict[str, set[str]](set)
    for number, used in usage.items():
        path = [number, *classification.above(number)]
        for narrower, broader in pairwise(path):
            branches[broader].add(narrower)
        papers.update(dict.fromkeys(path, used.papers))
    numbers = {
        number
        for number, count in papers.items()
        if count >= min_papers and (number in usage or len(branches[number]) > 1)
    }
    numbers.update(classification.cut(old.id) for old in earlier if old.id in decided)
    numbers = set({match_key(number): number for number in sorted(numbers)}.values())

    def nearest(number: str) -> tuple[str, ...]:
        return tuple(above for above in classification.above(number) if above in numbers)[:1]

    live = [
        _class(classification, number, usage.get(number), nearest(number))
        for number in sorted(numbers)
    ]
    dropped = (old for old in earlier if old.id not in numbers and nearest(old.id))
    return live + [replace(old, retired=True, replaced_by=nearest(old.id)) for old in dropped]


def _class(
    classification: Classification, number: str, used: _Usage | None, parents: tuple[str, ...]
) -> Category:
    commonest_first = used.subjects.most_common() if used else []
    texts = [text for subject, _ in commonest_first for text in (subject.text, *subject.ids)]
    captions = filter(None, map(classification.caption_in, texts))
    return Category(
        id=number,
        name=next(captions, number),
        # A number with a caption is not cut when it is matched.
        synonyms=tuple(sorted(set(filter(classification.has_caption, texts)))),
        parents=parents,
        notation=number,
        derived=True,
    )
