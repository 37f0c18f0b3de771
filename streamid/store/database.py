"""Opening the database privately, and transactions whose failures say what happened."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import URL, Connection, Engine, event, insert, select
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from streamid.config.places import user_folder
from streamid.errors import StoreError, StreamIdError
from streamid.extras import require_extra
from streamid.store import outbox
from streamid.store.encryption import Cipher, new_cipher, unlock
from streamid.store.migrations import migrate
from streamid.store.reading import Reader
from streamid.store.records import new_id
from streamid.store.schema import FORMAT_VERSION, state, tables
from streamid.store.writing import Writer

_LOCK_WAIT_SECONDS = 60
_LARGEST_CHECKED = 64 << 20  # the check reads the whole file; in a larger one, damage shows when it is read
_UNSPILLED_PAGES = 65_536  # 256 MiB; a change that spills to the file shuts out readers until it commits
_POSTGRESQL = {
    "application_name": "streamid",
    "client_encoding": "utf8",
    # By default, a server that has vanished is waited for for hours.
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}


class Database:
    """Opening creates the tables, or migrates them. With a key, a new store is encrypted."""

    def __init__(self, location: str | Path | None, key: str | None = None) -> None:
        url, self.label = _located(location)
        self._sqlite = url.get_backend_name() == "sqlite"
        self._copy: sqlite3.Connection | None = None
        self.key, self.cipher = key, Cipher()
        with self._explained():
            if self._sqlite:
                _create_privately(Path(url.database or ""))
            self._engine = self._connect(url)
        try:
            self._prepare()
            self._unlock(key)
        except StreamIdError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()
        if self._copy:
            self._copy.close()

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._explained(), self._engine.begin() as connection:
            yield Reader(connection, self.cipher)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """All or nothing, and one writer at a time."""
        with self._explained(), self._engine.execution_options(writes=True).begin() as connection:
            yield (writer := Writer(connection, self.cipher))
            if writer.erased_names:
                outbox.erase(writer, writer.erased_names)

    def change_key(self, key: str | None) -> None:
        cipher = new_cipher(key)
        with self.writing() as tables:
            tables.change_cipher(cipher)
        self.key, self.cipher = key, cipher

    def _connect(self, url: URL) -> Engine:
        # Parameters are voices and names: they must not reach an error message.
        engine = sqlalchemy.create_engine(url, hide_parameters=True, pool_pre_ping=not self._sqlite)
        if self._sqlite:
            event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite if self._sqlite else _begin_postgresql)
        return engine

    def _prepare(self) -> None:
        with self.reading() as reader:
            if (version := self._version(reader.connection)) and self._sqlite:
                self._require_sound(reader.connection)
        if version == FORMAT_VERSION:
            return
        if read_only := version and self._sqlite and not os.access(self._engine.url.database or "", os.W_OK):
            self._work_on_a_copy()
        with self.writing() as writer:
            if version := self._version(writer.connection):
                migrate(writer.connection, version)
            else:
                tables.create_all(writer.connection)
                writer.connection.execute(insert(state).values(format_version=FORMAT_VERSION, revision=0))
        if read_only:
            self._engine.dispose()
            event.listen(
                self._engine, "connect", lambda connection, _: connection.execute("PRAGMA query_only=ON")
            )

    def _work_on_a_copy(self) -> None:
        """A read-only file of an earlier format is migrated in memory."""
        name = f"file:/{new_id()}"
        self._copy = sqlite3.connect(f"{name}?vfs=memdb", uri=True, check_same_thread=False)
        with self.reading() as reader:
            source: Any = reader.connection.connection.driver_connection
            source.backup(self._copy)
        self._engine.dispose()
        self._engine = self._connect(
            URL.create("sqlite", database=name, query={"vfs": "memdb", "uri": "true"})
        )

    def _unlock(self, key: str | None) -> None:
        with self.reading() as reader:
            check = reader.connection.scalar(select(state.c.key_check))
        if key is not None and check is None:
            with self.writing() as writer:
                if (check := writer.connection.scalar(select(state.c.key_check))) is None:
                    if writer.speakers(("active", "watchlisted"), limit=1):
                        raise StoreError(
                            f"{self.label}: a key is set, but this store is not encrypted; "
                            "run `streamid store encrypt`"
                        )
                    writer.change_cipher(cipher := new_cipher(key))
                    check = cipher.check
        with StoreError.about(self.label):
            self.cipher = unlock(check, key)

    def _require_sound(self, connection: Connection) -> None:
        size = os.path.getsize(self._engine.url.database or "")
        if size <= _LARGEST_CHECKED and connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
            raise StoreError(f"{self.label}: damaged; restore it from a backup or an export")

    def _version(self, connection: Connection) -> int | None:
        """None for an empty database."""
        present = sqlalchemy.inspect(connection).get_table_names()
        if state.name not in present:
            if present and self._sqlite:
                raise StoreError(f"{self.label}: a database, but not a streamid store")
            return None
        version: int = connection.execute(select(state.c.format_version)).scalar_one()
        if version not in range(1, FORMAT_VERSION + 1):
            raise StoreError(
                f"{self.label}: has format {version}, and this release reads {FORMAT_VERSION}; "
                "upgrade streamid"
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"{self.label}: {error.strerror}") from error
        except (SQLAlchemyError, ImportError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise StoreError(f"{self.label}: {str(cause).partition(chr(10))[0]}") from error


def require_present(location: str | Path | None) -> None:
    """Opening would create it."""
    url, label = _located(location)
    if url.get_backend_name() == "sqlite" and not os.path.exists(url.database or ""):
        raise StoreError(f"{label}: no such store")


def postgresql_options(location: str | Path | None) -> dict[str, Any] | None:
    """What psycopg needs to connect to this store's database. None for a file."""
    url, _ = _located(location)
    return (
        None if url.get_backend_name() == "sqlite" else dict(url.get_dialect()().create_connect_args(url)[1])
    )


def _located(location: str | Path | None) -> tuple[URL, str]:
    """The store's URL, and what a message calls it."""
    location = str(location or os.environ.get("STREAMID_STORE") or user_folder() / "speakers.db")
    if "://" not in location:
        return URL.create("sqlite", database=os.path.abspath(os.path.expanduser(location))), location
    try:
        url = sqlalchemy.make_url(location)
    except ValueError, ArgumentError:  # its message may quote a password
        raise StoreError("the store's URL is malformed, or has a bad port") from None
    label = url.set(query={}).render_as_string(hide_password=True)
    if url.get_backend_name() in ("postgresql", "postgres"):
        require_extra("psycopg", "postgresql", label)
        return url.set(drivername="postgresql+psycopg", query=_POSTGRESQL | dict(url.query)), label
    if url.get_backend_name() != "sqlite":
        raise StoreError(f"{label}: a store is a file or a postgresql:// URL")
    return url, label


def _create_privately(path: Path) -> None:
    """SQLite gives its journal the database's own permissions."""
    if path.is_dir():
        raise StoreError(f"{path}: is a folder; name a file for the store")
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    elif not path.stat().st_size and path.is_file():
        path.chmod(0o600)


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late for reads and DDL
    # A write-ahead log would keep removed voices, so the default rollback journal stays.
    for pragma in (f"busy_timeout={_LOCK_WAIT_SECONDS * 1000}", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute(f"PRAGMA cache_spill={_UNSPILLED_PAGES}")


def _begin_sqlite(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_postgresql(connection: Connection) -> None:
    """As in SQLite, a reader sees one moment and writers take turns, even to create the tables."""
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_WAIT_SECONDS}s'")
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('streamid'))")
    else:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
