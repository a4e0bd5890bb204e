"""The users of the server."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum


class Role(StrEnum):
    """Each may do what those before it may."""

    READER = "reader"
    REVIEWER = "reviewer"
    ADMIN = "admin"


@dataclass(frozen=True, kw_only=True)
class User:
    name: str
    role: Role
    added_at: datetime

    def may(self, role: str) -> bool:
        order = list(Role)
        return order.index(self.role) >= order.index(Role(role))


@dataclass(frozen=True, kw_only=True)
class NewUser(User):
    token: str = field(repr=False)
