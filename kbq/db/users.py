"""Users and their browser sessions."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Executable, Result, delete, insert, literal, select, update

from kbq.db.engine import Tx, now
from kbq.db.schema import Moment, sessions, users
from kbq.db.statements import built_once
from kbq.results.administration import Role, User

_USERS = select(users.c.name, users.c.role, users.c.added_at)


def add(tx: Tx, name: str, role: str, token_hash: str) -> User:
    user = User(name=name, role=Role(role), added_at=now(tx))
    row = {"name": name, "name_key": name.casefold(), "role": role, "added_at": user.added_at}
    tx.execute(insert(users).values(**row, token_hash=token_hash))
    return user


def all_users(tx: Tx) -> list[User]:
    return [_user(*row) for row in tx.execute(_USERS.order_by(users.c.name_key))]


def remove(tx: Tx, name: str) -> None:
    tx.execute(delete(users).where(users.c.name_key == name.casefold()))


def set_role(tx: Tx, name: str, role: str) -> None:
    tx.execute(update(users).where(users.c.name_key == name.casefold()).values(role=role))


def set_token(tx: Tx, name: str, token_hash: str) -> None:
    """Also ends the sessions that the former token has started."""
    named = users.c.name_key == name.casefold()
    tx.execute(update(users).where(named).values(token_hash=token_hash))
    tx.execute(delete(sessions).where(sessions.c.user_id.in_(select(users.c.id).where(named))))


def by_name(tx: Tx, name: str) -> User | None:
    return _first(_with_name(tx, name.casefold()))


@built_once
def _with_name(tx: Tx, name_key: str) -> Executable:
    return _USERS.where(users.c.name_key == name_key)


def by_token(tx: Tx, token_hash: str) -> User | None:
    return _first(_with_token(tx, token_hash))


@built_once
def _with_token(tx: Tx, token_hash: str) -> Executable:
    return _USERS.where(users.c.token_hash == token_hash)


def by_session(tx: Tx, key_hash: str) -> User | None:
    return _first(_with_session(tx, key_hash, now(tx)))


@built_once
def _with_session(tx: Tx, key_hash: str, moment: datetime) -> Executable:
    live = (sessions.c.key_hash == key_hash) & (sessions.c.expires_at > moment)
    return _USERS.where(users.c.id.in_(select(sessions.c.user_id).where(live)))


def start_session(tx: Tx, token_hash: str, key_hash: str, lasting: timedelta) -> None:
    moment = now(tx)
    tx.execute(delete(sessions).where(sessions.c.expires_at <= moment))
    row = select(literal(key_hash), users.c.id, literal(moment + lasting, Moment))
    tx.execute(
        insert(sessions).from_select(list(sessions.c), row.where(users.c.token_hash == token_hash))
    )


def end_session(tx: Tx, key_hash: str) -> None:
    tx.execute(delete(sessions).where(sessions.c.key_hash == key_hash))


def _first(rows: Result[*tuple[Any, ...]]) -> User | None:
    row = rows.first()
    return _user(*row) if row else None


def _user(name: str, role: str, added_at: datetime) -> User:
    return User(name=name, role=Role(role), added_at=added_at)
