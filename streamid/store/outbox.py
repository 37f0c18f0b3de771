"""The rows of webhook events that are still to be delivered, and of the processes that send them."""

from collections import defaultdict

from sqlalchemy import delete, insert, select, update

from streamid.store.schema import outbox, senders
from streamid.store.writing import Writer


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


def hand_over(tables: Writer, gone: str, heir: str) -> dict[str, dict[int, bytes]]:
    """Gives the events that change hands, by stream and in order."""
    theirs = outbox.c.sender == gone
    events: dict[str, dict[int, bytes]] = defaultdict(dict)
    for row in tables.connection.execute(select(outbox).where(theirs).order_by(outbox.c.sequence)):
        events[row.stream][row.sequence] = row.body
    tables.connection.execute(update(outbox).where(theirs).values(sender=heir))
    set_beat(tables, gone, None)
    return events
