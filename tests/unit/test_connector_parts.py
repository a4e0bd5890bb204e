"""A connector tells kbq's own subjects from people's, and sees what a write has lost."""

import orjson
import pytest

from kbq.connectors import CONNECTORS, parts
from kbq.connectors.contract import Entry
from kbq.connectors.session import Access
from kbq.formats.tags.dspace_items import FIELD, revised
from kbq.records import Category
from tests.support.catalogues import item_id

KOHA, DSPACE = (CONNECTORS[kind](Access("main", "", 1)) for kind in ("koha", "dspace"))
LAW = {"value": "Law", "language": None, "authority": None, "confidence": -1}
THEIRS = [LAW | {"language": "en"}, LAW | {"authority": "lcsh:1", "confidence": 600}]
HEADING, NOTE = r"650 $8901\p$aLaw", r"883 $8901\p$uurn:kbq:default:law"


class Withdrawn:
    """This is a paper whose record is to lose the tag "Law"."""

    borne, released, shared_names = (Category(id="law", name="Law"),), (), ()


def item(*values):
    return orjson.dumps({"metadata": {"dc.title": [LAW | {"value": "Torts"}], FIELD: values}})


def marc(*fields):
    def element(field):
        tag, *subfields = field.split("$")
        inner = "".join(f'<subfield code="{text[0]}">{text[1:]}</subfield>' for text in subfields)
        return f'<datafield tag="{tag.strip()}">{inner}</datafield>'

    return KOHA.parts(f"<record>{''.join(map(element, fields))}</record>".encode())


@pytest.mark.parametrize("theirs", THEIRS)
def test_a_value_with_a_language_or_an_authority_outlasts_a_withdrawal_and_a_revert(theirs):
    for values in ([theirs], [LAW, theirs], [theirs, LAW]):
        draft = DSPACE.record(Entry(item_id(1), item(*values)), {}).draft(())
        draft.apply(Withdrawn)
        assert orjson.loads(draft.content())["metadata"][FIELD] == [theirs]
        before, sent, now = map(DSPACE.parts, (item(), item(LAW), item(*values)))
        assert [part.value[1] for part in parts.reverted(before, sent, now)[1:]] == [theirs]


def test_a_value_with_an_authority_outlasts_a_withdrawal_by_file():
    assert revised(Withdrawn, {FIELD: "Law||Law::lcsh:1::600"}, FIELD)[0] == "Law::lcsh:1::600"


@pytest.mark.parametrize(("now", "left"), [([HEADING, NOTE], []), ([HEADING], ["Law"])])
def test_a_revert_leaves_a_heading_whose_883_a_cataloguer_has_deleted(now, left):
    assert parts.headings(parts.reverted([], marc(HEADING, NOTE), marc(*now))) == left


@pytest.mark.parametrize(
    ("local", "saved", "is_fault"),
    [
        (["942 $cBK"], [], True),
        (["942 $cBK"], ["942 $cCD"], True),
        (["970 $aGift", "970 $aLoan"], ["970 $aLoan"], True),
        (["970 $aGift$b1999"], ["970 $aGift"], True),
        (["942 $cBK", "952 $p1", "999 $c1"], ["942 $cBK$6340", "999 $c1$d1"], False),
        (["998 $aAnna$c5"], ["998 $aAnna$c7$dkbq"], False),
    ],
)
def test_a_lost_local_field_is_a_fault_and_what_koha_fills_in_is_none(local, saved, is_fault):
    found = parts.arrival(marc(*local), marc(HEADING, *local), marc(HEADING, *saved))
    assert found.fault.startswith("lacks") == is_fault
    assert not (is_fault and found.is_exact)
