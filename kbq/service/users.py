"""Adds and removes the server's users, and tells who a token or a session belongs to."""

import hashlib
import secrets
from dataclasses import replace
from datetime import timedelta

from kbq.db import leases, users
from kbq.db.engine import Tx, lock_catalog
from kbq.errors import ConflictError, NotFoundError, check_choices, closest
from kbq.results.administration import NewUser, Role, User
from kbq.service.arguments import Name, checked
from kbq.service.backend import Area
from kbq.text import clean

SESSION_LENGTH = timedelta(days=14)


class Users(Area):
    @checked
    def add(self, name: Name, *, role: str) -> NewUser:
        """The token is told only now."""
        check_choices("role", [role], list(Role))
        token = _new_secret()
        with self._db.write() as tx:
            lock_catalog(tx)
            if taken := users.by_name(tx, name):
                raise ConflictError(
                    f'There is a user "{taken.name}" already. An admin can give them another '
                    "token or role on the page Users. Or use `kbq users remove` first."
                )
            return NewUser(**vars(users.add(tx, name, role, _hashed(token))), token=token)

    def listing(self) -> list[User]:
        with self._db.read() as tx:
            return users.all_users(tx)

    @checked
    def remove(self, name: Name) -> User:
        """Their token, sessions and reservations end at once. Their decisions keep their name."""
        with self._db.write() as tx:
            user = _locked(tx, name)
            users.remove(tx, name)
            for on_sheet in (False, True):
                leases.end(tx, leases.held_by(user.name, on_sheet=on_sheet))
            return user

    @checked
    def set_role(self, name: Name, role: str) -> User:
        check_choices("role", [role], list(Role))
        with self._db.write() as tx:
            user = replace(_locked(tx, name), role=Role(role))
            users.set_role(tx, name, role)
            if not user.may(Role.REVIEWER):
                leases.end(tx, leases.held_by(user.name, on_sheet=False))
            return user

    @checked
    def renew_token(self, name: Name) -> NewUser:
        """The former token and its sessions end at once."""
        token = _new_secret()
        with self._db.write() as tx:
            user = _locked(tx, name)
            users.set_token(tx, name, _hashed(token))
            return NewUser(**vars(user), token=token)

    def realm(self) -> str:
        """Name this library, for a browser that is signed in to several on one host."""
        return _hashed(str(self._db.file or self._db.shown_url))[:8]

    def named(self, name: str) -> User | None:
        with self._db.read() as tx:
            return users.by_name(tx, clean(name))

    def with_token(self, token: str) -> User | None:
        with self._db.read() as tx:
            return users.by_token(tx, _hashed(token))

    def in_session(self, key: str) -> User | None:
        with self._db.read() as tx:
            return users.by_session(tx, _hashed(key))

    def start_session(self, token: str) -> str:
        """Start a session for the token's user, and return its key."""
        key = _new_secret()
        with self._db.write() as tx:
            users.start_session(tx, _hashed(token), _hashed(key), SESSION_LENGTH)
        return key

    def end_session(self, key: str) -> None:
        with self._db.write() as tx:
            users.end_session(tx, _hashed(key))


def _locked(tx: Tx, name: str) -> User:
    lock_catalog(tx)
    if user := users.by_name(tx, name):
        return user
    hint = closest(name, (other.name for other in users.all_users(tx)))
    raise NotFoundError(f'There is no user "{name}".{hint} See `kbq users list`.')


def _new_secret() -> str:
    # The prefix lets the log, and scanners for leaked secrets, know one when they see it.
    return f"kbq_{secrets.token_hex(24)}"


def _hashed(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()
