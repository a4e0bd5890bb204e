"""Catalogues' own APIs. A further one is a module with a `Connector`, listed here."""

from kbq.connectors.contract import Connector
from kbq.connectors.dspace import DSpace
from kbq.connectors.invenio import Invenio
from kbq.connectors.koha import Koha

CONNECTORS: dict[str, type[Connector]] = {"koha": Koha, "dspace": DSpace, "invenio": Invenio}
