"""Lists, describes and searches a scheme's categories."""

from collections.abc import Mapping

from kbq.catalog.schemes import completing
from kbq.catalog.schemes.heading_uses import labelled_with
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import labels, schemes
from kbq.db.engine import Tx
from kbq.db.terms import TermRole, spellings, term_of
from kbq.records import Category
from kbq.results.categories import CategoryDetails, CategoryHit, CategoryName, CategorySummary

_SPARE = 4  # one category may answer by several labels
_BROADER_SHOWN = 10
_MOST_FOUND = 1000


def listing(
    tx: Tx,
    scheme_name: str | None,
    *,
    retired: bool,
    search: str | None,
    after: str | None,
    limit: int | None,
) -> list[CategorySummary]:
    """Lists categories in the order in which they were first loaded or, in a search, best first."""
    scheme = choose_scheme(tx, scheme_name)
    last = 0 if after is None else scheme.row_of(scheme.find_listed(after).id)
    if search:
        wanted = _MOST_FOUND if last else limit or _MOST_FOUND
        rows = list(_completions(scheme, search, wanted, retired=retired))
        rows = rows[rows.index(last) + 1 :] if last in rows else [] if last else rows
        page = {row: scheme.by_row[row] for row in rows[:limit]}
    else:
        stored = schemes.page(tx, scheme.id, after=last, limit=limit, retired=retired)
        page = {row: category.in_language(scheme.language) for row, category in stored.items()}
    counts = labels.counts(tx, scheme.id, page if len(page) < scheme.size else None)
    return [_described(scheme, category, counts.get(row, (0, 0))) for row, category in page.items()]


def show(tx: Tx, scheme_name: str | None, name: str) -> CategoryDetails:
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find(name)
    row = scheme.row_of(category.id)
    counts = labels.counts(tx, scheme.id, [row]).get(row, (0, 0))
    if scheme.split(category.id)[1]:
        theirs = labelled_with(tx, scheme, category.id).values()
        counts = len(theirs), sum(tags[0] == category.id for tags in theirs)
    other_labels: dict[str, list[str]] = {}
    for text, language, kind in category.labels:
        if language and kind != "preferred":
            other_labels.setdefault(language, []).append(text)
    return CategoryDetails(
        **vars(_described(scheme, category, counts)),
        scheme=scheme.name,
        children=scheme.children(category.id),
        related=category.related,
        other_labels=other_labels,
        exact_matches=category.exact_matches,
        close_matches=category.close_matches,
        never_automatic=not category.retired
        and category.id in Judge.of(tx, scheme).never_automatic,
    )


def search(tx: Tx, scheme_name: str | None, text: str, limit: int) -> list[CategoryHit]:
    scheme = choose_scheme(tx, scheme_name)
    if scheme.subdivisions and (headings := completing.completions(tx, scheme, text, limit)):
        return [_hit(scheme, heading, heading, heading.name) for heading in headings]
    found = _completions(scheme, text, limit)
    level = [scheme.by_row[row] for row in found]
    for _ in range(_BROADER_SHOWN):  # one query a level, where `ancestors` would take one a hit
        parents = {parent for category in level for parent in category.parents}
        scheme.fetch(parents)
        level = [scheme.by_row[row] for row in filter(None, map(scheme.by_row.row_of, parents))]
    return [_hit(scheme, scheme.by_row[row], by, text) for row, by in found.items()]


def _completions(
    scheme: Scheme, text: str, limit: int, *, retired: bool = False
) -> Mapping[int, Category]:
    """Return the rows to offer, each with the category that has the label: it or a predecessor."""
    found: dict[int, Category] = {}
    for row, category in scheme.by_row.completions(text, _SPARE * limit + 50).items():
        if retired or not category.retired:
            found.setdefault(row, category)
        elif successor := scheme.successor(category):
            found.setdefault(scheme.row_of(successor.id), category)
    headings_last = sorted(found, key=lambda row: scheme.by_row[row].grouping)
    # A heading that is named in full keeps its place.
    exact = [row for row in list(found)[:1] if term_of(text) in _terms(found[row])]
    return {row: found[row] for row in list(dict.fromkeys((*exact, *headings_last)))[:limit]}


def _terms(category: Category) -> dict[str, str]:
    """Returns the category's spellings by their terms, first the name as it is shown."""
    ranked = sorted(
        spellings(category), key=lambda spelling: (spelling[0] <= TermRole.URI, spelling[0])
    )
    texts = (category.name, *(text for _, text in ranked))
    terms: dict[str, str] = {}
    for text in texts:
        terms.setdefault(term_of(text), text)
    return terms


def _hit(scheme: Scheme, category: Category, found_by: Category, text: str) -> CategoryHit:
    start, terms = term_of(text), _terms(found_by)
    best = min(
        terms, key=lambda term: (term != start, not term.startswith(start), f" {start}" not in term)
    )
    above = map(scheme.category, scheme.ancestors(category.id)[:_BROADER_SHOWN])
    return CategoryHit(
        id=category.id,
        name=category.name,
        uri=category.uri,
        notation=category.notation,
        matched=terms[best],
        broader=[CategoryName(id=broader.id, name=broader.name) for broader in above],
        description=category.description,
        grouping=category.grouping,
        new_subdivisions=_new_subdivisions(scheme, category),
    )


def _new_subdivisions(scheme: Scheme, heading: Category) -> dict[str, str]:
    """Gives those of a composed heading that no record has, with the subfield of each."""
    if not heading.form or scheme.by_row.row_of(heading.id):
        return {}
    new = scheme.headings.unused(scheme.split(heading.id)[1])
    return {text: code for code, text in heading.form.subdivisions if text in new}


def _described(scheme: Scheme, category: Category, counts: tuple[int, int]) -> CategorySummary:
    names = category.names() if category.labels else {"": category.name}
    # A name of no stated language is taken to be in the scheme's.
    if (unstated := names.pop("", None)) and scheme.language:
        names.setdefault(scheme.language, unstated)
    return CategorySummary(
        id=category.id,
        name=category.name,
        notation=category.notation,
        labels=names,
        uri=category.uri,
        description=category.description,
        synonyms=category.synonyms,
        former_names=category.former_names,
        parents=category.parents,
        grouping=category.grouping,
        retired=category.retired,
        replaced_by=category.replaced_by,
        papers=counts[0],
        primary_papers=counts[1],
    )
