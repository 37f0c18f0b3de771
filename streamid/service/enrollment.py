"""The rules for adding speech to a name."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from streamid.audio.clips import Clip
from streamid.engine.roster import Roster
from streamid.engine.voices import Voices
from streamid.errors import EnrollmentError, StoreError
from streamid.frontend.quality import Quality, QualityMeter
from streamid.progress import Tracker
from streamid.scoring.statistics import Statistics
from streamid.service import voice_checks
from streamid.service.lockout import joining
from streamid.service.parties import Unwanted
from streamid.service.speakers import Store
from streamid.service.voice_checks import Heard
from streamid.tasks.enroll import EnrollmentRequest
from streamid.tasks.events import Enrollment
from streamid.tasks.task import Block, ListenInPieces, Steps


class _Measured(ListenInPieces):
    def __init__(self) -> None:
        super().__init__(voice_checks.PIECE_SECONDS)
        self.meter = QualityMeter(fading=False)

    def hear(self, block: Block) -> Steps:
        self.meter.hear(block.samples, block.speech, block.rate)
        return super().hear(block)


class Registrar:
    """Every interface enrols through this, with the rights of its store's grant."""

    def __init__(self, store: Store, voices: Voices, roster: Roster, track: Tracker) -> None:
        self._store, self._voices, self._roster, self._track = store, voices, roster, track
        self._settings = store.config.enrollment

    def enroll(self, request: EnrollmentRequest, clips: Iterable[Clip], time: float) -> Enrollment:
        name = request.name
        with self._store.database.reading() as tables:
            self._store.require_may_enroll(request, tables.member(name))
            if request.since is None:
                request = dataclasses.replace(request, since=tables.revision())
        if request.without:
            clips = self._without(request.without, clips)
        heard, quality = self._listen(clips)
        while True:  # again if someone else changed this person meanwhile
            with self._store.database.reading() as tables:
                entries = tables.entries([person.id])[person.id] if (person := tables.member(name)) else []
            kept = [] if request.replace else [entry for entry in entries if not entry.adapted]
            (enrolled,) = self._voices.stored([kept])
            if kept and not enrolled.seconds:
                raise EnrollmentError(
                    f"{name!r} has a profile of another model only; replace it to start afresh", "other_model"
                )
            known = {entry.digest for entry in kept}
            new = [one for one in heard if one.recording.digest not in known]
            held, added = enrolled.seconds, sum(one.voice.seconds for one in new)
            # With no room left, speech can still vouch for the digits that come with it.
            only_vouches = bool(request.attachments) and held >= self._settings.max_speech_seconds
            added = 0.0 if only_vouches else added
            self._check_amount(name, held, added, any_speech=bool(heard))
            resembles = None
            if new:
                if quality and not request.insist:
                    voice_checks.require_verifiable(name, quality)
                resembles = self._check_voices(request, enrolled, new, must_be_accepted=only_vouches)
            recordings = [] if only_vouches else [one.recording for one in new]
            if self._store.add(request, recordings, expected=entries):
                with suppress(StoreError):  # saves the profile, so that no other program has to make it
                    self._roster.refresh(self._track)
                amounts = round(held + added, 2), round(added, 2)
                return Enrollment(time, name, *amounts, quality=quality, resembles=resembles)

    def unwanted(self, names: Sequence[str]) -> Unwanted:
        # The outcome tells whether a voice is theirs, with no lockout.
        self._store.grant.require("manage", "leave someone's speech out")
        self._roster.refresh(self._track)
        if self._roster.gallery is None:
            raise EnrollmentError(
                "this model has no calibration, so it cannot tell whose speech to leave out"
            )
        return Unwanted(names, self._roster.gallery, self._voices)

    def _without(self, names: Sequence[str], clips: Iterable[Clip]) -> Iterator[Clip]:
        unwanted, given, kept = self.unwanted(names), False, False
        for clip in clips:
            rest = unwanted.removed_from(clip)
            given, kept = True, kept or bool(rest)
            yield from rest
        if given and not kept:
            raise EnrollmentError(
                f"nobody speaks but {', '.join(map(repr, names))}, whose speech is left out",
                "too_little_speech",
            )

    def _check_voices(
        self, request: EnrollmentRequest, enrolled: Statistics, new: list[Heard], *, must_be_accepted: bool
    ) -> str | None:
        """Gives anyone else whose voice this probably is."""
        name, grant = request.name, self._store.grant
        must_be_accepted = bool(enrolled.seconds) and (
            must_be_accepted or (grant.is_remote and not request.insist)
        )
        if not request.insist:
            voice_checks.require_alone(name, new, grant)
        self._roster.refresh(self._track)
        if (gallery := self._roster.gallery) is None:
            if must_be_accepted:
                raise EnrollmentError(
                    f"this model has no calibration, so it cannot tell whether this is {name!r}"
                )
            return None
        if must_be_accepted:
            with joining(self._store.database, name, grant, self._store.config.server.calls):
                voice_checks.require_accepted(name, enrolled, new, gallery)
        voice_checks.require_one_voice(name, enrolled, new, gallery)
        person = self._roster.by_name.get(name)
        # A fraudulent voice is often enrolled already, under its victim's name.
        if not (
            request.insist or self._store.is_listed_name(name) or (person and self._store.is_listed(person))
        ):
            voice_checks.require_unlisted(new, gallery, self._store.config, grant)
            if not enrolled.seconds:
                return voice_checks.require_no_double(name, new, gallery, self._voices, grant)
        return None

    def _listen(self, clips: Iterable[Clip]) -> tuple[list[Heard], Quality | None]:
        """Statistics come from the clip as kept, so that a rebuilt profile is the same one."""
        heard: dict[str, Heard] = {}
        seconds, meters = 0.0, []
        for clip in clips:
            digest = clip.digest
            task = _Measured()
            if digest not in heard and (voice := self._voices.listen(clip, task)).seconds:
                recording = self._voices.recording(clip, voice, keep_audio=self._settings.keep_audio)
                recording = dataclasses.replace(recording, source=self._store.grant.source_of(clip))
                heard[digest] = Heard(recording, voice, clip, task.pieces)
                meters.append(task.meter)
                seconds += voice.seconds
                if seconds >= self._settings.max_speech_seconds:
                    break
        if not heard:
            return [], None
        voice = Statistics.total(one.voice for one in heard.values())
        (unfamiliarity,) = self._voices.ensemble.unfamiliarity([voice], voice.band).tolist()
        return list(heard.values()), QualityMeter.pooled(meters, voice.band, unfamiliarity)

    def _check_amount(self, name: str, held: float, added: float, *, any_speech: bool) -> None:
        least, most = self._settings.min_speech_seconds, self._settings.max_speech_seconds
        missing = math.ceil(10 * (least - held - added)) / 10
        if not any_speech:
            needed = f"; {missing:g} more seconds of speech are needed" if missing > 0 else ""
            raise EnrollmentError(
                f"no speech found for {name!r}, only silence, tones or noise{needed}", "too_little_speech"
            )
        if missing > 0:
            raise EnrollmentError(
                f"too little speech for {name!r}: {held + added:.1f} s; {missing:g} more seconds are needed",
                "too_little_speech",
            )
        if added and held >= most:
            raise EnrollmentError(
                f"{name!r} already has {held:.0f} s of speech, the most kept; replace to start afresh", "full"
            )
