"""Export files: a msgpack header with a count, then one item for each person."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import msgpack
from pydantic import TypeAdapter

from streamid.errors import CapacityError, StoreError
from streamid.names import normal_name
from streamid.store.encryption import Cipher, unlock
from streamid.store.records import UNDATED, Person

EXPORT_VERSION = 2
EXPORT_KEY_VARIABLE = "STREAMID_EXPORT_KEY"
LARGEST_IMPORT = 200 << 30
MOST_IMPORTED = 1_000_000

_FORMAT = "streamid speakers"
_LARGEST_PERSON = 512 << 20
_LIMITS = {"max_array_len": 10_000, "max_map_len": 100, "timestamp": 3}


def write_people(file: IO[bytes], count: int, people: Iterable[Person | None], cipher: Cipher) -> None:
    """None stands for someone who was erased after they were counted."""
    header = {"format": _FORMAT, "version": EXPORT_VERSION, "speakers": count, "key_check": cipher.check}
    msgpack.pack(header, file)
    for number, person in enumerate(people, 1):
        item = msgpack.packb(person and dataclasses.asdict(person), datetime=True)
        file.write(msgpack.packb(cipher.seal(item, f"{number} of {count}")) if cipher.check else item)
    file.flush()


def read_people(file: IO[bytes], key: str | None) -> tuple[int, Iterator[Person | None]]:
    """Of any format. Damage raises ValueError or msgpack's errors."""
    _require_within_limits(os.fstat(file.fileno()).st_size, 0)
    items = msgpack.Unpacker(file, max_buffer_size=_LARGEST_PERSON, **_LIMITS)
    match header := items.unpack():
        case {"format": kind, "version": int(version), "speakers": int(count)} if (
            kind == _FORMAT and version > 0
        ):
            if version > EXPORT_VERSION:
                raise StoreError(
                    f"has format {version}, and this release reads {EXPORT_VERSION}; upgrade streamid"
                )
        case _:
            raise ValueError("no header")
    if not isinstance(check := header.get("key_check"), bytes | None):
        raise ValueError("a bad header")
    cipher = unlock(check, key, EXPORT_KEY_VARIABLE)

    def people() -> Iterator[Person | None]:
        for number in range(1, count + 1):
            item = items.unpack()
            _require_within_limits(items.tell(), count)  # a pipe has no size
            if check:
                item = msgpack.unpackb(
                    cipher.open(_adapter(bytes).validate_python(item), f"{number} of {count}"), **_LIMITS
                )
            yield _person(_from_format_1(item) if version == 1 else item)

    _require_within_limits(0, count)
    return count, people()


@contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """On Linux the file gets its name only when it is whole, so even a kill leaves nothing."""
    if os.path.lexists(path):
        raise StoreError(f"{path}: already exists; remove it, or name another file")
    nameless = None
    with suppress(AttributeError, OSError):  # other systems, and file systems without such files
        nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    file = open(nameless or path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with file:
            yield file
            os.fsync(file.fileno())
            if nameless:  # only with a descriptor given does Python ask for the link to be followed
                os.link(f"/proc/self/fd/{nameless}", path, src_dir_fd=nameless)
    except BaseException:
        if not nameless:
            path.unlink()
        raise


def _require_within_limits(size: int, people: int) -> None:
    if size > LARGEST_IMPORT or people > MOST_IMPORTED:
        limits = f"{LARGEST_IMPORT >> 30} GiB and {MOST_IMPORTED:,} people"
        raise CapacityError(f"an import may have {limits}; export them in parts")


def _from_format_1(item: Any) -> Any:
    attachments = _adapter(dict[str, bytes]).validate_python(
        _adapter(dict[str, Any]).validate_python(item).get("attachments")
    )
    return item | {
        "attachments": {kind: {"data": data, "changed_at": UNDATED} for kind, data in attachments.items()}
    }


def _person(item: Any) -> Person | None:
    person: Person | None = _adapter(Person | None).validate_python(item)
    if person is None:
        return None
    if person.state == "opted_out":
        return dataclasses.replace(person, name=normal_name(person.name), recordings=[], attachments={})
    if all(recording.adapted for recording in person.recordings):
        raise ValueError("no enrolment")
    recordings = {
        one.digest: dataclasses.replace(
            one, derived=tuple({(d.model, d.band): d for d in one.derived}.values())
        )
        for one in person.recordings
    }
    return dataclasses.replace(person, name=normal_name(person.name), recordings=list(recordings.values()))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
