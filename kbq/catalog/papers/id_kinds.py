"""The kinds of identity that a paper can have."""

import re
from collections.abc import Collection

from kbq.db import identifiers
from kbq.records import (
    BIBLIONUMBER,
    CONTROL_NUMBER,
    HANDLE,
    PLAIN_NAMESPACE,
    RECORD_NUMBER,
    Identity,
    doi_in,
)

DOI = "doi"
HARVESTED = "harvested"  # the number at the end of an OAI-PMH identifier
_LINKS = (DOI, HANDLE, BIBLIONUMBER, RECORD_NUMBER, CONTROL_NUMBER, HARVESTED)
NUMBER_AT_END = re.compile(r":([\w-]+)$")
_MADE_UP = re.compile(r"(?:^|:)kbq-[0-9a-f]{16}(?::\d+)?$")
# Their local ids outlast a file, unlike a BibTeX key.
CATALOGUES = ("koha", "folio", "alma", "aleph", "sierra", "marc", "pica")
# A catalogue's number for a record comes by several roads. By kind of identity, the surest first.
ROADS = {
    **dict.fromkeys((BIBLIONUMBER, RECORD_NUMBER, *CATALOGUES, CONTROL_NUMBER), "marc"),
    HARVESTED: "harvest",
    "table": "report",
}


def given_ids(held: Collection[Identity]) -> list[Identity]:
    """Returns the ids that a paper's records had as their own, without those that kbq made."""
    ids = [identity for identity in held if kind_of(identity) not in (*_LINKS, identifiers.FILE)]
    endings = tuple(f":{value}" for kind, value in ids if kind != PLAIN_NAMESPACE)
    return [
        (kind, value)
        for kind, value in ids
        if not (kind.startswith(identifiers.RETIRED) or _MADE_UP.search(value))
        and not (kind == PLAIN_NAMESPACE and (f":{value}".endswith(endings) or doi_in(value)))
    ]


def kind_of(identity: Identity) -> str:
    return identity[0].partition(" ")[0]


def system_of(identity: Identity) -> str:
    """All repositories' ids are in one namespace, and each starts with its repository's name."""
    namespace, value = identity
    return value.rpartition(":")[0] if namespace == "oai" else namespace
