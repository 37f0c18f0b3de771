"""Brings the tables of an earlier format up to date, inside the caller's transaction."""

from sqlalchemy import Connection, MetaData, Table, func, insert, literal, select, update

from streamid.consent import now
from streamid.store import schema
from streamid.store.records import UNDATED, new_id

_FORMAT_1 = ("profiles", "evidence", "recordings", "attachments")


def migrate(connection: Connection, version: int) -> None:
    if version == 1:
        _from_format_1(connection)


def _from_format_1(connection: Connection) -> None:
    """A person was only a name on recordings, and nothing had a date. Cached profiles are left behind."""
    for name in _FORMAT_1:
        connection.exec_driver_sql(f"ALTER TABLE streamid_{name} RENAME TO streamid_{name}_1")
    metadata = MetaData()
    old = {name: Table(f"streamid_{name}_1", metadata, autoload_with=connection) for name in _FORMAT_1}
    schema.tables.create_all(connection)
    key_type = schema.state.c.key_check.type.compile(connection.dialect)
    connection.exec_driver_sql(f"ALTER TABLE streamid_state ADD COLUMN key_check {key_type}")
    revision, today = connection.execute(select(schema.state.c.revision)).scalar_one() + 1, now()
    connection.execute(update(schema.state).values(format_version=2, revision=revision))

    names = connection.scalars(select(old["recordings"].c.name).distinct())
    if people := [{"id": new_id(), "name": name} for name in names]:
        connection.execute(insert(schema.speakers).values(state="active", enrolled_at=today), people)
        change = {"at": today, "action": "migrated", "interface": "migration", "actor": "streamid"}
        entries = [{"speaker": person["id"]} for person in people]
        connection.execute(insert(schema.changes).values(revision=revision, **change), entries)

    def copy(source: Table, target: Table, /, **constants: object) -> None:
        kept = [column for column in source.c if column.name != "name"]
        query = select(*kept, *(literal(v, target.c[k].type).label(k) for k, v in constants.items()))
        if "name" in source.c:
            query = query.add_columns(schema.speakers.c.id.label("speaker"))
            query = query.join_from(source, schema.speakers, source.c.name == schema.speakers.c.name)
        connection.execute(insert(target).from_select(list(query.selected_columns.keys()), query))

    copy(old["recordings"], schema.recordings, source="format 1", added_at=today)
    copy(old["evidence"], schema.statistics)
    copy(old["attachments"], schema.attachments, changed_at=UNDATED)
    if connection.dialect.name == "postgresql":  # copied ids do not advance its sequence
        sequence = func.pg_get_serial_sequence(schema.recordings.name, "id")
        connection.execute(select(func.setval(sequence, func.max(schema.recordings.c.id))))
    for table in old.values():
        table.drop(connection)
