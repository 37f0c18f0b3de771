"""Models, calibration and enrolled people together: where a program starts."""

import asyncio
import copy
import dataclasses
import functools
import logging
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self, Unpack

from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.audio.source import Audio, AudioSource, ReadOptions, one_or_many
from streamid.compute.arrays import Floats
from streamid.config import Config, load_config
from streamid.consent import Consent
from streamid.engine.loading import load_calibration, load_pipeline
from streamid.engine.parties import only_party, parties_in, require_one_party
from streamid.engine.roster import Roster
from streamid.engine.stream import Stream
from streamid.engine.voices import Voices
from streamid.engine.warmup import warm_up
from streamid.errors import (
    AudioError,
    ConfigError,
    EnrollmentError,
    StoreError,
    UsageError,
)
from streamid.meeting.events import Timeline
from streamid.meeting.label import Label
from streamid.meeting.parties import joint_timeline
from streamid.meeting.revision import check_speakers
from streamid.names import normal_name, normal_names
from streamid.progress import Tracker, untracked
from streamid.scoring.gallery import Gallery
from streamid.service.adaptation import adapt
from streamid.service.enrollment import Registrar
from streamid.service.grants import Grant
from streamid.service.speakers import Store
from streamid.service.transfer import import_speakers
from streamid.tasks.call import Call
from streamid.tasks.enroll import Enroll, EnrollmentRequest, Record
from streamid.tasks.events import Enrollment, Event, Identity, IdentityByChannel, Verification
from streamid.tasks.identify import IdentifyWhole
from streamid.tasks.task import Task
from streamid.tasks.verify import Verify

_log = logging.getLogger(__name__)

type FilePath = str | os.PathLike[str]


def _in_a_thread[**Arguments, Outcome](
    method: Callable[Arguments, Outcome],
) -> Callable[Arguments, Coroutine[Any, Any, Outcome]]:
    @functools.wraps(method)
    async def awaitable(*arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        return await asyncio.to_thread(method, *arguments, **options)

    return awaitable


class Recognizer:
    """Safe to share between threads. Use `stream` for live audio, or an `Engine` for many streams.

    `store` is a path or URL, created when absent. `config` is a preset, a TOML file or a `Config`.
    """

    def __init__(
        self, store: str | Path | None = None, config: Config | str | Path = "default", *,
        track: Tracker = untracked, grant: Grant | None = None,
    ) -> None:  # fmt: skip
        self.config = config if isinstance(config, Config) else load_config(config)
        self.pipeline = load_pipeline(self.config.recognition)
        calibration = load_calibration(self.config.recognition, self.pipeline.ensemble)
        self.store = Store(store, self.config, grant=grant)
        self._track = track
        self.voices = Voices(self.pipeline, self.store.database)
        self._nobody = Gallery(self.pipeline.ensemble, calibration, {}) if calibration else None
        self.roster = Roster(self.voices, self.store.database, self._nobody, self.store.is_listed)

    @property
    def gallery(self) -> Gallery | None:
        """As of the last `refresh`. None for a model without a calibration."""
        return self.roster.gallery

    def acting_as(self, grant: Grant) -> Self:
        """The same recognizer, with someone else's rights."""
        view = copy.copy(self)
        view.store, view._track = self.store.acting_as(grant), untracked
        return view

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def enroll(
        self,
        name: str,
        audio: Audio | Iterable[Audio | Clip],
        *,
        replace: bool = False,
        insist: bool = False,
        consent: Consent | None = None,
        without: Iterable[str] = (),
        since: int | None = None,
        time: float = 0.0,
        **options: Unpack[ReadOptions],
    ) -> Enrollment:
        """Add the speech of these recordings to a name. The same audio counts once.

        `insist` enrols a voice that would be refused as two people's, as someone else's, or as watchlisted.
        `without` names enrolled people, such as a call's agent, whose speech is left out.
        `since` is the store's revision when the speech began, if that was before this call.
        """
        request = EnrollmentRequest(
            normal_name(name), replace, insist, consent, since, without=normal_names(without)
        )
        clips = chain.from_iterable(
            [one] if isinstance(one, Clip) else self.speech_in(one, without=request.without, **options)
            for one in one_or_many(audio)
        )
        return self.register(request, clips, time)

    def register(self, request: EnrollmentRequest, clips: Iterable[Clip], time: float = 0.0) -> Enrollment:
        return self._registrar.enroll(request, clips, time)

    @property
    def _registrar(self) -> Registrar:
        return Registrar(self.store, self.voices, self.roster, self._track)

    def identify(
        self, audio: Audio, *, candidates: Iterable[str] | None = None, top: int = 5,
        **options: Unpack[ReadOptions],
    ) -> Identity:  # fmt: skip
        """Who speaks, from all of the speech. Channels of different people give an `IdentityByChannel`."""
        identities, names = {}, None if candidates is None else normal_names(candidates)
        for party in parties_in(AudioSource.of(audio, **options)):
            (identity,) = self._play_mixed(party, IdentifyWhole(names, top=top))
            assert isinstance(identity, Identity)
            identities[min(party.chosen_channels or [1])] = identity
        return IdentityByChannel.of(identities, top) if len(identities) > 1 else identities.popitem()[1]

    def verify(
        self, claim: str, audio: Audio, *, outside: float | None = None, **options: Unpack[ReadOptions]
    ) -> Verification:
        """Stream a recording until the claim is decided."""
        *_, verification = self.play_one_person(
            AudioSource.of(audio, **options), task := Verify(claim, outside=outside)
        )
        self.adapt(task)
        assert isinstance(verification, Verification)
        return verification

    def label(
        self, audio: Audio, *, candidates: Iterable[str] | None = None, speakers: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> Timeline:  # fmt: skip
        """Who speaks when, from the whole recording and all its tracks. Separate channels are heard apart."""
        check_speakers(speakers)
        source = AudioSource.of(audio, **options).with_all_tracks()
        parties, names = parties_in(source), None if candidates is None else normal_names(candidates)
        if speakers and speakers < len(parties):
            parties = [source]
        tasks = [Label(names, live=False) for _ in parties]
        for party, task in zip(parties, tasks, strict=True):
            self._play_mixed(party, task)
        return joint_timeline(tasks, self.roster.by_name, speakers)

    enroll_async = _in_a_thread(enroll)
    identify_async = _in_a_thread(identify)
    verify_async = _in_a_thread(verify)

    def import_speakers(self, path: FilePath, *, replace: bool = False) -> int:
        """Add everyone in an export, or nobody; gives how many."""
        count = import_speakers(self.store, self.voices, Path(path), replace=replace, track=self._track)
        with suppress(StoreError):
            self.refresh()  # saves their profiles, so that a server starts quickly
        return count

    def speech_in(
        self, audio: Audio, *, without: Iterable[str] = (), **options: Unpack[ReadOptions]
    ) -> list[Clip]:
        """What enrolment would keep of a recording. `without` rules out the channels of those people."""
        source, clips = AudioSource.of(audio, **options), []
        for party in parties_in(source):
            self._play_mixed(party, task := Record())
            clips += [dataclasses.replace(clip, source=source.name) for clip in task.clips()]
        if len(clips) > 1 and (names := normal_names(without)):
            clips = self._registrar.unwanted(names).other_parties(clips)
        require_one_party(len(clips), source)
        return clips

    def play(self, audio: Audio, task: Task, **options: Unpack[ReadOptions]) -> Iterator[Event]:
        """Exactly the events that a live stream of this recording gets."""
        source = AudioSource.of(audio, **options)
        yield from self._play(source.name, task, *source.open())

    def play_one_person(self, source: AudioSource, task: Task) -> list[Event]:
        """Refused at once if the channels hold different people, which a live stream finds out later."""
        return self._play_mixed(only_party(source), task)

    def _play_mixed(self, source: AudioSource, task: Task) -> list[Event]:
        rate, pieces = source.open_mono()
        return list(self._play(source.name, task, AudioFormat(rate, "f32le"), pieces))

    def _play(
        self, name: str, task: Task, audio_format: AudioFormat, pieces: Iterator[Floats]
    ) -> Iterator[Event]:
        with closing(self.stream(task, audio_format)) as stream:
            for piece in pieces:
                with AudioError.about(name):
                    events = stream.feed(piece)
                yield from events
                if task.done:
                    break
            with AudioError.about(name):
                yield from stream.finish()

    def stream(self, task: Task, audio_format: AudioFormat | None = None) -> Stream:
        """A stream that knows everyone enrolled so far, and those whom a later `refresh` finds."""
        if self.stores(task):
            raise UsageError("a Stream does no I/O, so it cannot enrol; use an Engine, or Recognizer.enroll")
        if task.scored:
            self.refresh()
        else:
            self.roster.follow()
        self.start(task)
        return Stream(self.pipeline, task, audio_format or AudioFormat(), lambda: self.gallery, self.note)

    def refresh(self) -> None:
        """Take in what any process has enrolled, renamed or removed. Cheap when nothing has changed."""
        self.roster.refresh(self._track)

    def warm_up(self) -> None:
        """Load the people and compile every kernel, so that the first stream does not wait."""
        self.refresh()
        warm_up(self.pipeline, self._nobody, self.config)

    def upkeep(self) -> None:
        """For a program that runs for days. An `Engine` calls it every minute."""
        self.store.expire()

    def start(self, task: Task) -> None:
        if task.scored and self.gallery is None:
            raise ConfigError(
                "this model has no calibration, so it cannot name or accept anyone; run `streamid calibrate`"
            )
        for part in task.parts():
            part.since = self.roster.revision
            if isinstance(part, Enroll):
                self.store.require_may_enroll(part.request, self.roster.by_name.get(part.request.name))
        task.start(self.gallery, self.config)
        for part in task.parts():
            if isinstance(part, Label):
                part.follow(lambda: self.gallery)

    def note(self, events: list[Event]) -> None:
        """Date the last use of whoever these events recognise."""
        for event in events:
            if (name := event.recognized) and (person := self.roster.by_name.get(name)):
                self.store.usage.note(person.id)

    def stores(self, task: Task) -> bool:
        return any(isinstance(part, Enroll) for part in task.parts())

    def conclude(self, task: Task, time: float) -> list[Event]:
        """Store the enrolments of a stream that was finished."""
        if any(isinstance(part, Call) and part.alerted for part in task.parts()):
            raise EnrollmentError("the voice is on the watchlist", "watchlist")
        events: list[Event] = []
        for part in task.parts():
            if isinstance(part, Enroll):
                request = dataclasses.replace(part.request, since=part.since)
                task.result = part.result = self.register(request, part.clips(), time)
                events.append(part.result)
        return events

    def adapt(self, task: Task) -> None:
        """With adaptation on, learn from a stream that was finished. `verify` and an `Engine` do this."""
        if not (accepted := task.accepted_speech()) or (gallery := self.gallery) is None:
            return
        name, clips = accepted
        try:
            if any(adapt(self.store, self.voices, gallery, name, clip) for clip in clips):
                self.refresh()
        except StoreError as error:  # the decision stands
            _log.warning("a profile was not adapted: %s", error)
