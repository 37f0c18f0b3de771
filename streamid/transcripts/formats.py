"""A meeting's turns, and the words of its transcript if there is one, as the lines of a file."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import chain, islice

from streamid.transcripts.attribution import attribute, turns_with_words
from streamid.transcripts.words import Cue, Passage, SpeakerTurn, joined

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]")
_OPENS_SRT_TAG = re.compile(r"<(?=/?[a-zA-Z][^<>]*>)|\{(?=\\)")
_PARAGRAPH_PAUSE_SECONDS = 3.0
_PARAGRAPH_SECONDS = 60.0


class Format(StrEnum):
    RTTM = "rttm"
    VTT = "vtt"
    JSONL = "jsonl"
    SRT = "srt"
    TXT = "txt"


def file_lines(
    file_format: Format | str, turns: Iterable[SpeakerTurn], transcript: Sequence[Cue] | None = None,
    recording: str = "meeting",
) -> Iterator[str]:  # fmt: skip
    """Without a transcript, each turn is written as it comes. RTTM has no place for words."""
    if Format(file_format) is Format.RTTM:
        return rttm_lines(turns, recording)
    writers = {Format.VTT: vtt_lines, Format.JSONL: json_lines, Format.SRT: srt_lines, Format.TXT: text_lines}
    return writers[Format(file_format)](turns, transcript)


def rttm_field(text: str) -> str:
    return _BREAKS.sub("_", text)


def rttm_lines(turns: Iterable[SpeakerTurn], recording: str) -> Iterator[str]:
    for turn in turns:
        times = f"{turn.start:.3f} {turn.end - turn.start:.3f}"
        yield f"SPEAKER {rttm_field(recording)} 1 {times} <NA> <NA> {rttm_field(str(turn.speaker))} <NA> <NA>"


def vtt_lines(turns: Iterable[SpeakerTurn], transcript: Sequence[Cue] | None = None) -> Iterator[str]:
    """The cues, then a note of the talk time."""
    talk: dict[str, float] = defaultdict(float)

    def counted() -> Iterator[SpeakerTurn]:
        for turn in turns:
            talk[str(turn.speaker)] += turn.end - turn.start
            yield turn

    passages = _passages(counted(), transcript)
    first = list(islice(passages, 1))  # so that a file that cannot be read leaves no output
    yield "WEBVTT"
    for passage in chain(first, passages):
        text = html.escape(passage.text or _name(passage), quote=False)
        # FFmpeg prints a named reference even from inside a tag, but passes over a numeric one.
        voice = re.sub("[&<>{}\\\\]", lambda sign: f"&#{ord(sign[0])};", _name(passage))
        yield from ("", _timing(passage, "."), f"<v {voice}>{text}</v>" if voice else text)
    yield from ("", "NOTE Talk time in seconds")
    for name in sorted(talk, key=lambda name: -round(talk[name], 3)):
        yield f"{talk[name]:.2f} {html.escape(_BREAKS.sub(' ', name), quote=False)}"


def srt_lines(turns: Iterable[SpeakerTurn], transcript: Sequence[Cue] | None = None) -> Iterator[str]:
    for number, passage in enumerate(_passages(turns, transcript), 1):
        # SRT has no escapes, and players hide "<inaudible>" as a tag. An unseen word joiner prevents that.
        text = _OPENS_SRT_TAG.sub("\\g<0>\u2060", _under_name(passage, passage.text))
        yield from (str(number), _timing(passage, ","), text, "")


def json_lines(turns: Iterable[SpeakerTurn], transcript: Sequence[Cue] | None = None) -> Iterator[str]:
    """`talk_seconds` is the speaker's total up to the end of the turn."""
    talk: dict[str | None, float] = defaultdict(float)
    for turn in _passages(turns, None) if transcript is None else turns_with_words(transcript, turns):
        talk[turn.speaker] += 0.0 if turn.speaker is None else turn.end - turn.start
        record = {"start": turn.start, "end": turn.end, "speaker": turn.speaker, "enrolled": turn.enrolled}
        record["talk_seconds"] = round(talk[turn.speaker], 3)
        yield json.dumps(record if transcript is None else record | {"text": turn.text})


def text_lines(turns: Iterable[SpeakerTurn], transcript: Sequence[Cue] | None = None) -> Iterator[str]:
    """For people to read: a paragraph each time that someone takes the floor."""
    for number, paragraph in enumerate(_paragraphs(_passages(turns, transcript))):
        if number and transcript is not None:
            yield ""
        text = joined(passage.text for passage in paragraph)
        yield f"[{clock(paragraph[0].start)}] {_under_name(paragraph[0], text)}"


def clock(seconds: float) -> str:
    minutes, whole = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole:02}" if minutes >= 60 else f"{minutes}:{whole:02}"


def _passages(turns: Iterable[SpeakerTurn], transcript: Sequence[Cue] | None) -> Iterator[Passage]:
    if transcript is not None:
        return iter(attribute(transcript, turns))
    return (Passage(turn.start, turn.end, (), turn.speaker, turn.enrolled) for turn in turns)


def _paragraphs(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    held: list[Passage] = []
    for passage in passages:
        if held and _starts_paragraph(passage, held):
            yield held
            held = []
        held.append(passage)
    if held:
        yield held


def _starts_paragraph(passage: Passage, held: list[Passage]) -> bool:
    last = held[-1]
    if passage.speaker != last.speaker or passage.start - last.end > _PARAGRAPH_PAUSE_SECONDS:
        return True
    return last.end - held[0].start > _PARAGRAPH_SECONDS and any(w.ends_sentence for w in last.words[-1:])


def _name(passage: Passage) -> str:
    return _BREAKS.sub(" ", passage.speaker or "")


def _under_name(passage: Passage, text: str) -> str:
    return ": ".join(filter(None, (_name(passage), text)))


def _timing(passage: Passage, decimal_mark: str) -> str:
    def time(milliseconds: int) -> str:
        minutes, rest = divmod(milliseconds, 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{rest // 1000:02}{decimal_mark}{rest % 1000:03}"

    start = round(passage.start * 1000)
    return f"{time(start)} --> {time(max(start + 1, round(passage.end * 1000)))}"
