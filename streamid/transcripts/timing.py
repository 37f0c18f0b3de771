"""From a recogniser's segments to cues of whole words.

A segment's text is what was said. Its tokens only lend their times, so none can add, drop or move a word.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise

from streamid.transcripts.words import UNSPACED, Cue, Word, space_between

Span = tuple[float, float]
Token = tuple[str, Span | None]
"""A word, a part of one or several."""

_SPACES = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029\ufeff]+")
_NOT_WORDS = re.compile(
    r"\[_[A-Z]+_\w*\]|<\|[\w.]+\|>|\[SPEAKER_TURN\]"  # Whisper's special tokens
    r"|^\s*(\[SPEAKER_\d+\]:|\(speaker [01?]\))"  # the labels of WhisperX and whisper.cpp
    r"|\x1b\[[\d;]*m"  # a terminal's colours
)
_RAW_BYTES = re.compile("[\udc80-\udcff]+")
_SURROGATES = re.compile("[\ud800-\udfff]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_MOST_LETTERS_TO_MATCH = 3000  # matching takes quadratic time
_TOUCHING_SECONDS = 0.05


@dataclass(slots=True)
class Segment:
    start: float
    end: float
    text: str
    tokens: list[Token] = field(default_factory=list)


def spoken(text: str) -> str:
    return _NOT_WORDS.sub("", text)


def cues_of(segments: Sequence[Segment]) -> list[Cue]:
    cues: list[Cue] = []
    for segment in _of_whole_words(segments):
        if text := _SPACES.sub(" ", _mended(spoken(segment.text))).strip(" "):
            text = space_between(cues[-1].words[-1].text if cues else "", text) + text
            start, end = segment.start, max(segment.start, segment.end)
            words = _words(text, segment.tokens, start, end)
            cues.append(Cue(min(start, words[0].start), max(end, words[-1].end), words))
    return cues


def _of_whole_words(segments: Sequence[Segment]) -> Iterator[Segment]:
    """whisper.cpp may end a segment inside a word or a character. It starts each word with a space."""
    segments = [segment for segment in segments if segment.text]
    spaced = 2 * sum(segment.text[0] == " " for segment in segments) >= len(segments)
    groups: list[list[Segment]] = []
    for segment in segments:
        first, touches = (
            segment.text[0],
            groups and abs(segment.start - groups[-1][-1].end) < _TOUCHING_SECONDS,
        )
        if touches and ("\udc80" <= first <= "\udcbf" or (spaced and first != " ")):
            groups[-1].append(segment)
        else:
            groups.append([segment])
    for group in groups:
        if len(group) == 1:
            yield group[0]
        else:
            tokens = [t for part in group for t in part.tokens or [(part.text, (part.start, part.end))]]
            yield Segment(group[0].start, group[-1].end, "".join(part.text for part in group), tokens)


def _mended(text: str) -> str:
    """Bytes that were no character alone may be one, now that their segments are joined."""
    text = _RAW_BYTES.sub(lambda run: run[0].encode(errors="surrogateescape").decode(errors="replace"), text)
    return _SURROGATES.sub("\ufffd", text)


def _words(text: str, tokens: Sequence[Token], start: float, end: float) -> tuple[Word, ...]:
    spans = _letter_spans(text, tokens) if tokens else []
    if not any(spans):
        return (Word(start, end, text),)
    texts, known, letter = [], [], 0
    for piece in _pieces(text, spans):
        count = len(_letters(piece))
        own = [span for span in spans[letter : letter + count] if span]
        texts.append(piece)
        known.append((own[0][0], own[-1][1]) if own else None)
        letter += count
    words, earliest = [], 0.0
    for piece, (first, last) in zip(texts, _interpolated(texts, known, start, end), strict=True):
        earliest = max(earliest, round(first, 3))
        words.append(Word(earliest, max(earliest, round(last, 3)), piece))
    return tuple(words)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text)


def _letter_spans(text: str, tokens: Sequence[Token]) -> list[Span | None]:
    """For each letter of the text, the time of the token that spells it."""
    spellings = [_letters(spoken(token)) for token, _ in tokens]
    theirs = [span for spelling, (_, span) in zip(spellings, tokens, strict=True) for _ in spelling]
    written, spelt = _letters(text), "".join(spellings)
    if written == spelt or not spelt:
        return theirs
    if len(written) + len(spelt) > _MOST_LETTERS_TO_MATCH:
        return [theirs[n * len(spelt) // len(written)] for n in range(len(written))]
    spans: list[Span | None] = [None] * len(written)
    matcher = SequenceMatcher(None, [*map(str.lower, written)], [*map(str.lower, spelt)], autojunk=False)
    for here, there, size in matcher.get_matching_blocks():
        spans[here : here + size] = theirs[there : there + size]
    return spans


def _pieces(text: str, spans: Sequence[Span | None]) -> Iterator[str]:
    """The text cut before its spaces and, in a script that has none, between its tokens."""
    piece, has_letters, letter = "", False, 0
    for chunk in re.findall(" ?[^ ]+", text):
        count = len(_letters(chunk))
        for part in _by_token(chunk, spans[letter : letter + count]) if UNSPACED.search(chunk) else [chunk]:
            if has_letters and count:  # lone punctuation stays with a word
                yield piece
                piece = ""
            piece, has_letters = piece + part, has_letters or count > 0
        letter += count
    yield piece


def _by_token(chunk: str, spans: Sequence[Span | None]) -> Iterator[str]:
    places = [place for place, character in enumerate(chunk) if character.isalnum()]
    done = 0
    for n in range(1, len(places)):
        cut = places[n]
        if spans[n] != spans[n - 1] and UNSPACED.search(chunk[cut - 1 : cut + 1]):
            cut -= unicodedata.category(chunk[cut - 1]) in ("Ps", "Pi")  # an opening bracket
            yield chunk[done:cut]
            done = cut
    yield chunk[done:]


def _interpolated(
    texts: Sequence[str], known: Sequence[Span | None], start: float, end: float
) -> Iterable[Span]:
    """Words without a time share the gap between their neighbours, by their lengths."""
    spans: list[Span] = []
    for missing, run in groupby(range(len(known)), lambda n: known[n] is None):
        places = list(run)
        if not missing:
            spans += filter(None, known[places[0] : places[-1] + 1])
            continue
        following = known[places[-1] + 1] if places[-1] + 1 < len(known) else None
        last = following[0] if following else max(end, spans[-1][1])
        first = min(spans[-1][1] if spans else start, last)
        lengths = [0, *accumulate(len(texts[n]) for n in places)]
        edges = [first + (last - first) * length / lengths[-1] for length in lengths]
        spans += pairwise(edges)
    return spans
