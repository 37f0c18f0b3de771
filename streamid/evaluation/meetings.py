"""Labels meetings as `streamid label` does, and compares the labels with their references."""

from itertools import chain
from pathlib import Path

from streamid.audio.source import AudioSource
from streamid.engine.parties import parties_in
from streamid.errors import UsageError
from streamid.evaluation.corpus import Utterance
from streamid.evaluation.diarization import Errors, Span, diarization_errors
from streamid.evaluation.reading import Excerpt, Reader
from streamid.evaluation.recognition import Figures
from streamid.evaluation.references import Meeting
from streamid.evaluation.system import Stopwatch, System
from streamid.evaluation.trials import Speech
from streamid.meeting.label import Label
from streamid.meeting.parties import joint_timeline
from streamid.meeting.talk import whole_turns
from streamid.scoring.gallery import Gallery
from streamid.scoring.statistics import Statistics
from streamid.transcripts.formats import rttm_field


def meeting_figures(
    system: System, meetings: dict[Path, Meeting | None], people: Speech, reader: Reader, collar: float,
    live: bool,
) -> Figures:  # fmt: skip
    gallery, stopwatch = _gallery(system, people, reader), Stopwatch()
    known = {path: meeting for path, meeting in meetings.items() if meeting}
    errors: dict[Path, Errors] = {}

    def label(path: Path, source: AudioSource) -> None:
        source = source.with_all_tracks()
        parties = [source] if live else parties_in(source)
        tasks = [Label(keep_speech=False, live=live) for _ in parties]
        for party, task in zip(parties, tasks, strict=True):
            with stopwatch.running(audio := Excerpt.whole(party)):
                events = system.play(task, audio, gallery)
        stopwatch.audio_seconds -= (len(parties) - 1) * audio.seconds  # the parties share one clock
        with stopwatch.running():
            turns = whole_turns(events) if live else joint_timeline(tasks, gallery.positions).turns
        labels = [Span(turn.start, turn.end, rttm_field(str(turn.speaker))) for turn in turns]
        meeting = known[path]
        regions = meeting.regions or [Span(0, audio.seconds)]
        errors[path] = diarization_errors(meeting.turns, labels, regions, collar)

    reader.each_recording(known, f"Labelling ({system.name})", label)
    if not errors:
        raise UsageError("no meeting could be read")
    return {
        "meetings": len(errors),
        "meetings_left_out": len(meetings) - len(errors),
        "collar": collar,
        **_rates(Errors(*map(sum, zip(*errors.values(), strict=True))), named=bool(people)),
        "speed": stopwatch.speed,
        "by_meeting": [
            {"file": str(path), **_rates(own, named=bool(people))} for path, own in errors.items()
        ],
    }


def _gallery(system: System, people: Speech, reader: Reader) -> Gallery:
    heard: dict[Utterance, Statistics] = {}

    def enroll(utterance: Utterance, audio: Excerpt) -> None:
        heard[utterance] = system.enrollment_statistics(audio)

    reader.each(chain.from_iterable(people.values()), f"Enrolling ({system.name})", enroll)
    voices = {name: system.enrolled(heard[u] for u in own if u in heard) for name, own in people.items()}
    for name in [name for name, voice in voices.items() if not voice.seconds]:
        reader.complain(f"no speech found for {name!r}, who is not enrolled")
        del voices[name]
    return system.nobody.of_voices(voices)


def _rates(errors: Errors, *, named: bool) -> Figures:
    undetected = errors.missed + errors.false_alarm
    return {
        "speech_seconds": errors.speech,
        "der": errors.share(undetected + errors.confusion),
        "missed": errors.share(errors.missed),
        "false_alarm": errors.share(errors.false_alarm),
        "confusion": errors.share(errors.confusion),
        "named_error": errors.share(undetected + errors.misnamed) if named else None,
    }
