"""The rows of webhook events that are still to be delivered, and of the processes that send them."""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from sqlalchemy import bindparam, delete, insert, select, update

from streamid import fast_json
from streamid.store.schema import outbox, senders
from streamid.store.writing import Writer

_NAMING = frozenset({"speaker", "speakers", "claim", "name", "resembles", "alerts"})
_BY_NAME = frozenset({"scores", "seconds"})


def put(tables: Writer, sender: str, stream: str, bodies: dict[int, bytes | None]) -> None:
    """By their sequence numbers. None removes one."""
    tables.connection.execute(delete(outbox).where(outbox.c.stream == stream, outbox.c.sequence.in_(bodies)))
    if rows := [{"sequence": n, "body": body} for n, body in bodies.items() if body]:
        tables.connection.execute(insert(outbox).values(stream=stream, sender=sender), rows)


def set_beat(tables: Writer, sender: str, beat: int | None) -> None:
    tables.connection.execute(delete(senders).where(senders.c.id == sender))
    if beat is not None:
        tables.connection.execute(insert(senders), {"id": sender, "beat": beat})


def beats(tables: Writer) -> dict[str, int]:
    return {row.id: row.beat for row in tables.connection.execute(select(senders))}


def events_of(tables: Writer, sender: str) -> dict[str, dict[int, bytes]]:
    """By stream, and in order."""
    events: dict[str, dict[int, bytes]] = defaultdict(dict)
    theirs = select(outbox).where(outbox.c.sender == sender)
    for row in tables.connection.execute(theirs.order_by(outbox.c.sequence)):
        events[row.stream][row.sequence] = row.body
    return events


def hand_over(tables: Writer, gone: str, heir: str) -> dict[str, dict[int, bytes]]:
    """Gives the events that change hands."""
    events = events_of(tables, gone)
    tables.connection.execute(update(outbox).where(outbox.c.sender == gone).values(sender=heir))
    set_beat(tables, gone, None)
    return events


def erase(tables: Writer, names: Set[str], sender: str | None = None) -> None:
    """From one sender's events, or all. The events stay, or a dropped revocation would leave its accept."""
    rows = select(outbox).where(outbox.c.sender == sender) if sender else select(outbox)
    changed = [
        {"its_stream": row.stream, "its_sequence": row.sequence, "body": body}
        for row in tables.connection.execute(rows)
        if (body := without(names, row.body)) != row.body
    ]
    if changed:
        its = outbox.c.stream == bindparam("its_stream"), outbox.c.sequence == bindparam("its_sequence")
        tables.connection.execute(update(outbox).where(*its), changed)


def without(names: Set[str], body: bytes) -> bytes:
    """An event with null for these names, and none of their scores."""

    def cleared(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: cleared(k, v) for k, v in value.items() if not (key in _BY_NAME and k in names)}
        if isinstance(value, list):
            return [cleared(key, one) for one in value]
        if key == "message":
            for name in names:
                value = value.replace(repr(name), "someone since erased")
        return None if key in _NAMING and value in names else value

    return fast_json.dumps(cleared("", fast_json.loads(body)))
