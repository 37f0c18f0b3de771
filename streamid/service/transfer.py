"""Moving people between stores, by way of a file."""

import dataclasses
import logging
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgpack

from streamid.audio.clips import Clip
from streamid.engine.voices import Voices
from streamid.errors import AudioError, CapacityError, ConflictError, StoreError, UsageError
from streamid.progress import Tracker
from streamid.service.speakers import Store
from streamid.store.encryption import new_cipher
from streamid.store.exchange import EXPORT_KEY_VARIABLE, new_private_file, read_people, write_people
from streamid.store.records import Person, Recording

_log = logging.getLogger(__name__)

# Hours of silence fit in a few kilobytes, and every second of it would be analysed.
_SURELY_PLAUSIBLE_SECONDS = 3600
_LEAST_BYTES_A_SECOND = 1000


def export_speakers(store: Store, path: Path, names: Sequence[str] = ()) -> int:
    """Write these people, or everyone and the opt-outs, to a new file that only its owner can read."""
    chosen = [store.speaker(name) for name in names] or [*store.speakers(), *store.speakers("opted_out")]
    ids = list(dict.fromkeys(speaker.id for speaker in chosen))

    def person(one: str) -> Person | None:
        with store.database.reading() as tables:  # each apart: one long reading would hold up removals
            return tables.person(one) if tables.members([one]) else None

    try:
        with new_private_file(path) as file:
            write_people(file, len(ids), map(person, ids), new_cipher(_export_key(store)))
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}") from error
    return len(ids)


def import_speakers(store: Store, voices: Voices, path: Path, *, replace: bool, track: Tracker) -> int:
    """Add everyone in an export, or nobody. Profiles are made before the store is locked."""
    store.grant.require("manage")
    seconds_left, present = float(_SURELY_PLAUSIBLE_SECONDS), 0

    def as_configured(recording: Recording) -> Recording:
        nonlocal seconds_left
        if recording.flac is None:
            return recording
        if (clip := Clip.from_flac(recording.flac)).digest != recording.digest:
            raise AudioError("the speech does not match its digest")
        seconds_left += len(recording.flac) / _LEAST_BYTES_A_SECOND - len(clip.samples) / clip.rate
        if seconds_left < 0:
            raise CapacityError("holds far more audio than speech of its size could")
        flac = recording.flac if store.config.enrollment.keep_audio else None
        return dataclasses.replace(recording, flac=flac, derived=voices.split(voices.listen(clip)))

    def prepared(people: Iterator[Person | None], count: int) -> Iterator[Person | None]:
        nonlocal present
        for person in track(people, "Importing", count):
            present += person is not None
            yield person and dataclasses.replace(
                person, recordings=list(map(as_configured, person.recordings))
            )

    spool_key = store.database.cipher.check and secrets.token_hex(16)
    try:
        with path.open("rb") as file, tempfile.TemporaryFile() as spool:
            with StoreError.about(path), CapacityError.about(path):
                count, people = read_people(file, _export_key(store))
                write_people(spool, count, prepared(people, count), new_cipher(spool_key or None))
            spool.seek(0)
            taken = store.merge(filter(None, read_people(spool, spool_key or None)[1]), replace=replace)
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}") from error
    except ConflictError:
        raise
    except (ValueError, OverflowError, msgpack.UnpackException, AudioError, UsageError) as error:
        raise StoreError(f"{path}: damaged, or not a streamid export") from error
    if taken < present:
        _log.warning("left out: %d people who have opted out", present - taken)
    return taken


def _export_key(store: Store) -> str | None:
    return os.environ.get(EXPORT_KEY_VARIABLE, "").strip() or store.database.key
