"""Joins a publisher's file with the categories that were derived from the records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from kbq.db.terms import subject_key
from kbq.records import Category, match_key
from kbq.subjects import name_kind, spelling_key
from kbq.text import clean

# Of the smaller of the two. A thesaurus lacks most of a catalogue's names, but not nearly all.
_LEAST_IN_COMMON = 0.1
_ADDRESS, _NAME, _SYNONYM = range(3)
_Claim = tuple[tuple[int, ...], str]  # its rank, and the id in the file


class Takeover:
    """A derived category gives way to the file's own for the same subject, and otherwise stays."""

    def __init__(self, derived: Sequence[Category], live_keys: Set[str] = frozenset()) -> None:
        """`live_keys` are those of the scheme's categories, of which a file may have given some."""
        self._derived, self.live_in_file = derived, 0
        self._ids = {match_key(category.id): category.id for category in derived}
        self._from_file, self._given_again = live_keys - self._ids.keys(), 0
        self._by_key = defaultdict[str, list[Category]](list)
        for category in derived:
            for key in _keys_sought(category):
                self._by_key[key].append(category)
        self._same_id = set[str]()
        self._claims = defaultdict[str, set[_Claim]](set)
        self._unless_kinds = list[tuple[str, _Claim]]()  # hold only if the file states no kinds

    def read(self, file: Iterable[Category]) -> Iterator[Category]:
        """Passes on the file's categories. The other methods need all of them to have passed."""
        states_kinds = False
        for published in file:
            self.live_in_file += not published.retired
            if self._derived:
                self._claim(published)
                self._given_again += match_key(published.id) in self._from_file
                states_kinds = states_kinds or published.form is not None
            yield published
        for category_id, claim in () if states_kinds else self._unless_kinds:
            self._claims[category_id].add(claim)

    def _claim(self, published: Category) -> None:
        if same := self._ids.get(match_key(published.id)):
            self._same_id.add(same)
        if published.retired and len(published.replaced_by) != 1:
            return
        for strength, key in _keys_offered(published):
            for category in self._by_key.get(key, ()):
                forms = category.form, published.form
                is_other_kind = len({form.field for form in forms if form}) > 1
                rank = published.retired, published.grouping, strength, is_other_kind
                is_by_uri = category.uri and key == _address_key(category.uri)
                if is_by_uri or not category.form or len(set(map(name_kind, forms))) == 1:
                    self._claims[category.id].add((rank, published.id))
                elif not published.form and self._is_sole_bearer(category, published):
                    self._unless_kinds.append((category.id, (rank, published.id)))

    def _is_sole_bearer(self, derived: Category, published: Category) -> bool:
        """The body CARE is not the topic Care, nor a journal the topic that it is named after."""
        if match_key(published.id) in self._from_file:  # they have been kept apart before
            return False
        names = {clean(name).rstrip(".") for name in published.names().values()}
        namesakes = self._by_key[spelling_key(derived.name)]
        return clean(derived.name).rstrip(".") in names and len(namesakes) == 1

    @property
    def is_related(self) -> bool:
        in_common = len(self._same_id.union(self._claims)) + self._given_again
        size = len(self._derived) + len(self._from_file)
        return in_common >= _LEAST_IN_COMMON * min(size, self.live_in_file)

    def derived(self) -> Iterator[Category]:
        """Yields them as they are now. One that fits several of the file's equally well stays."""
        successors = {}
        for category_id, claims in self._claims.items():
            best = min(claims)[0]
            published = {published_id for rank, published_id in claims if rank == best}
            if len(published) == 1 and category_id not in self._same_id:
                successors[category_id] = published.pop()
        for category in self._derived:
            if category.id in successors:
                # Without its address, which is the successor's now.
                replaced_by = (successors[category.id],)
                yield replace(category, retired=True, replaced_by=replaced_by, uri=None)
            elif category.id not in self._same_id:
                parents = tuple(successors.get(parent, parent) for parent in category.parents)
                yield replace(category, parents=parents)


def with_derived(
    file: Iterable[Category], derived: Sequence[Category], live_keys: Set[str]
) -> Iterator[Category]:
    """A file that has next to nothing of the scheme is another's, and leaves them all out."""
    takeover = Takeover(derived, live_keys)
    yield from takeover.read(file)
    if takeover.live_in_file and takeover.is_related:
        yield from takeover.derived()


def _keys_sought(derived: Category) -> set[str]:
    if derived.notation:
        return {_number_key(derived.notation)}
    addresses = filter(None, (derived.uri, derived.name))
    return {spelling_key(derived.name), *map(_address_key, addresses)}


def _keys_offered(published: Category) -> Iterator[tuple[int, str]]:
    yield _ADDRESS, _number_key(published.notation or published.id)
    yield _ADDRESS, _address_key(published.id)
    if published.uri:
        yield _ADDRESS, _address_key(published.uri)
    for label in published.all_labels():
        yield _NAME if label.kind == "preferred" else _SYNONYM, spelling_key(label.text)


def _number_key(number: str) -> str:
    return f"\nnumber {match_key(number)}"


def _address_key(address: str) -> str:
    return f"\naddress {subject_key(address)}"
