"""The rows of open and failed claims."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from streamid.store.reading import Reader
from streamid.store.schema import claims
from streamid.store.writing import Writer


class Try(NamedTuple):
    at: datetime
    weight: float
    """How much of a failure it is. 0 while it is open."""


def recent(tables: Reader, since: datetime, person: str | None = None) -> dict[str, dict[str, Try]]:
    """By the person's id, and then the claim's."""
    query = select(claims).where(claims.c.at > since)
    found: dict[str, dict[str, Try]] = defaultdict(dict)
    for row in tables.connection.execute(
        query if person is None else query.where(claims.c.speaker == person)
    ):
        found[row.speaker][row.id] = Try(row.at, row.weight)
    return found


def put(tables: Writer, person: str, claim: str, state: Try | None) -> None:
    """None removes it."""
    tables.connection.execute(delete(claims).where(claims.c.id == claim))
    if state and tables.members([person]):
        tables.connection.execute(insert(claims), {"id": claim, "speaker": person, **state._asdict()})


def clear(tables: Writer, person: str) -> None:
    tables.connection.execute(delete(claims).where(claims.c.speaker == person))


def prune(tables: Writer, before: datetime) -> None:
    tables.connection.execute(delete(claims).where(claims.c.at <= before))
