"""The tables. Speech is the source of truth; each model's statistics are derived from it."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

FORMAT_VERSION = 2

tables = MetaData()

_Serial = BigInteger().with_variant(Integer, "sqlite")


class Utc(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so neither database is given one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


state = Table(
    "streamid_state",
    tables,
    Column("format_version", Integer, nullable=False),
    # Rises with every change to a person; readers poll it.
    Column("revision", Integer, nullable=False),
    Column("key_check", LargeBinary),
)

speakers = Table(
    "streamid_speakers",
    tables,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False),
    Column("enrolled_at", Utc, nullable=False),
    Column("last_used_at", Utc),
    Column("consent_at", Utc),
    Column("consent_method", Text),
    Column("consent_by", Text),
)

recordings = Table(
    "streamid_recordings",
    tables,
    Column("id", Integer, primary_key=True),
    Column("speaker", ForeignKey(speakers.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("digest", Text, nullable=False),
    Column("speech_seconds", Float, nullable=False),
    Column("band", Text, nullable=False),
    Column("adapted", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("added_at", Utc, nullable=False),
    Column("flac", LargeBinary),  # last, since SQLite reads through a value to reach those behind it
    sqlite_autoincrement=True,  # readers cache by id, so one is never used again
)

statistics = Table(
    "streamid_statistics",
    tables,
    Column("recording", ForeignKey(recordings.c.id, ondelete="CASCADE"), primary_key=True),
    Column("model", Text, primary_key=True),
    Column("band", Text, primary_key=True),
    Column("seconds", Float, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

# A cache of whole people.
profiles = Table(
    "streamid_profiles",
    tables,
    Column("speaker", ForeignKey(speakers.c.id, ondelete="CASCADE"), primary_key=True),
    Column("models", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

attachments = Table(
    "streamid_attachments",
    tables,
    Column("speaker", ForeignKey(speakers.c.id, ondelete="CASCADE"), primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("changed_at", Utc, nullable=False),
    Column("data", LargeBinary),
)

# It outlives the people, so it has no foreign key and no name.
changes = Table(
    "streamid_changes",
    tables,
    Column("id", _Serial, primary_key=True),
    Column("revision", Integer, nullable=False, index=True),
    Column("at", Utc, nullable=False),
    Column("speaker", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("interface", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("detail", Text),
    # 16 bits of a hash of the name that was given up: enough to stop an open enrolment, not to name anyone.
    Column("vacated", Integer),
    sqlite_autoincrement=True,
)

# Those that are open, and those that failed. An open one has no weight yet.
claims = Table(
    "streamid_claims",
    tables,
    Column("id", Text, primary_key=True),
    Column("speaker", ForeignKey(speakers.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("at", Utc, nullable=False, index=True),
    Column("weight", Float, nullable=False),
)

# Webhook events that are still to be delivered, and the processes that are to send them.
outbox = Table(
    "streamid_outbox",
    tables,
    Column("stream", Text, primary_key=True),
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    Column("sender", Text, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
)

senders = Table(
    "streamid_senders",
    tables,
    Column("id", Text, primary_key=True),
    Column("beat", BigInteger, nullable=False),
)

ENCRYPTED = (
    (recordings.c.flac, recordings.c.speaker),
    (statistics.c.vector, recordings.c.speaker),
    (profiles.c.data, profiles.c.speaker),
    (attachments.c.data, attachments.c.speaker),
)
"""Each with the column that says whose it is, to which it is bound."""
