"""The JSON of Whisper, faster-whisper, WhisperX and whisper.cpp."""

import json
import math
import re
from bisect import bisect_right
from typing import Any

from streamid.errors import UsageError
from streamid.transcripts.timing import Segment, Span, Token, spoken
from streamid.transcripts.words import LATEST_SECONDS, joined

_BETWEEN_DOCUMENTS = re.compile(r"[\s\ufeff\x1a]*")
_DRIFT_SECONDS = 0.5


def whisper_segments(text: str) -> list[Segment]:
    """Of a result, a list of segments, or one of either on each line."""
    segments: list[Segment] = []
    for document in _documents(text):
        try:
            segments += _segments(document)
        except AttributeError, LookupError, TypeError, OverflowError:
            raise UsageError(
                "this JSON is not that of Whisper, faster-whisper, WhisperX or whisper.cpp"
            ) from None
    return segments


def _documents(text: str) -> list[Any]:
    decoder = json.JSONDecoder(strict=False)  # whisper.cpp does not escape control characters
    documents, place = [], 0
    while (gap := _BETWEEN_DOCUMENTS.match(text, place)) and gap.end() < len(text):
        try:
            document, place = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the JSON is broken: {error}") from None
        documents.append(document)
    return documents


def _segments(document: Any) -> list[Segment]:
    if isinstance(document, list):
        return _each(document)
    if "transcription" in document:
        return [_cpp_segment(entry) for entry in document["transcription"]]
    if "start" in document:
        return _each([document])
    segments = _each(document.get("segments") or [])
    if words := document.get("words") or document.get("word_segments"):
        return _with_words(segments, [*map(_token, words)], document.get("text"))
    if document.get("segments") is None:
        raise UsageError("this JSON has no `segments` with times")
    return segments


def _each(entries: list[Any]) -> list[Segment]:
    segments: list[Segment] = []
    for entry in entries:
        if isinstance(entry, list):  # faster-whisper's named tuple, before version 1.1
            words = entry[-1] if isinstance(entry[-1], list) else None
            entry = {"start": entry[2], "end": entry[3], "text": entry[4], "words": words}
        tokens = [*map(_token, entry.get("words") or ())]
        text = entry.get("text", entry.get("word")) if not tokens else entry.get("text") or _spelt(tokens)
        # WhisperX writes NaN for a sentence that it could not align.
        span = _span(entry.get("start"), entry.get("end")) or _extent(tokens)
        if span is None and "start" not in entry:
            raise UsageError(f"segment {len(segments) + 1} has no `start`")
        latest = segments[-1].end if segments else 0.0
        segments.append(Segment(*(span or (latest, latest)), _string(text), tokens))
    return segments


def _token(word: Any) -> Token:
    if isinstance(word, list):
        return _string(word[2]), _span(word[0], word[1])
    return _string(word.get("word", word.get("text"))), _span(word.get("start"), word.get("end"))


def _with_words(segments: list[Segment], tokens: list[Token], text: str | None) -> list[Segment]:
    """Whisper's API lists the words beside the segments, or in their place."""
    if not segments:
        if not (span := _extent(tokens)):
            raise UsageError("no word has a time")
        return [Segment(*span, _string(text or _spelt(tokens)), tokens)]
    if not any(segment.tokens for segment in segments):
        starts = [segment.start for segment in segments[1:]]
        for token, span in tokens:
            if span:
                segments[bisect_right(starts, sum(span) / 2)].tokens.append((token, span))
    return segments


def _cpp_segment(entry: Any) -> Segment:
    def span_of(part: Any) -> Span | None:
        return (
            _span(part["offsets"]["from"] / 1000, part["offsets"]["to"] / 1000) if "offsets" in part else None
        )

    if not (span := span_of(entry)):
        raise UsageError("a segment has no `offsets`")
    tokens = [(token["text"], span_of(token)) for token in entry.get("tokens", ()) if spoken(token["text"])]
    extent = _extent(tokens)
    if extent and extent[0] < span[0] - _DRIFT_SECONDS:
        # With --vad, the tokens' clock leaves out the silences, while the segments' does not.
        first, scale = extent[0], (span[1] - span[0]) / (extent[1] - extent[0] or 1.0)
        tokens = [
            (token, own and (span[0] + (own[0] - first) * scale, span[0] + (own[1] - first) * scale))
            for token, own in tokens
        ]
    return Segment(*span, _string(entry["text"]), tokens)


def _spelt(tokens: list[Token]) -> str:
    texts = [token for token, _ in tokens]
    return "".join(texts) if any(text.startswith(" ") for text in texts) else joined(texts)


def _extent(tokens: list[Token]) -> Span | None:
    spans = [span for _, span in tokens if span]
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def _span(start: Any, end: Any) -> Span | None:
    first, last = _seconds(start), _seconds(end)
    return None if first is None else (first, max(first, last or 0.0))


def _seconds(value: Any) -> float | None:
    if value is None or math.isnan(value):
        return None
    if not abs(value) <= LATEST_SECONDS:
        raise UsageError(f"times must be in seconds, up to {LATEST_SECONDS}")
    return max(0.0, round(float(value), 3))


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
