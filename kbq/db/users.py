"""Users and their browser sessions."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, insert, literal, select, update

from kbq.db.engine import Tx, now
from kbq.db.schema import Moment, sessions, users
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
    return _find(tx, users.c.name_key == name.casefold())


def by_token(tx: Tx, token_hash: str) -> User | None:
    return _find(tx, users.c.token_hash == token_hash)


def by_session(tx: Tx, key_hash: str) -> User | None:
    live = (sessions.c.key_hash == key_hash) & (sessions.c.expires_at > now(tx))
    return _find(tx, users.c.id.in_(select(sessions.c.user_id).where(live)))


def start_session(tx: Tx, token_hash: str, key_hash: str, lasting: timedelta) -> None:
    moment = now(tx)
    tx.execute(delete(sessions).where(sessions.c.expires_at <= moment))
    row = select(literal(key_hash), users.c.id, literal(moment + lasting, Moment))
    tx.execute(
        insert(sessions).from_select(list(sessions.c), row.where(users.c.token_hash == token_hash))
    )


def end_session(tx: Tx, key_hash: str) -> None:
    tx.execute(delete(sessions).where(sessions.c.key_hash == key_hash))


def _find(tx: Tx, condition: ColumnElement[bool]) -> User | None:
    row = tx.execute(_USERS.where(condition)).first()
    return _user(*row) if row else None


def _user(name: str, role: str, added_at: datetime) -> User:
    return User(name=name, role=Role(role), added_at=added_at)
