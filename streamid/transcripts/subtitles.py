"""Reads SRT and WebVTT. Only known markup is taken for markup, so "a < b" and "<inaudible>" stay."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from streamid.errors import UsageError
from streamid.transcripts.timing import Segment, Token, spoken
from streamid.transcripts.words import space_between

_TIME = r"(?:\d{1,3}:)?\d{1,3}:\d\d?(?:[.,]\d{1,9})?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-+>\s*({_TIME})(?:\s+\w+:\S+)*\s*")
_LIKE_TIMING = re.compile(r"\s*-?\d+:\d\S{0,20}\s*--?>")
_INLINE_TIME = re.compile(rf"<({_TIME})>")
_MARKUP = re.compile(
    r"<rt>[^<]*</rt>|</?(?:[bcisu]|ruby|rt)(?:\.[\w.-]+)?>|</?(?:v|lang|font)(?:[ .][^<>]*)?>"
    rf"|\{{\\[^{{}}]*\}}|<{_TIME}>|(?<=[<{{])\u2060",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{1,10};")
_UNDERLINED = re.compile(r"<u>([^<]*)</u>")
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)(\s|$)")
_INSTANT_SECONDS = 0.05


@dataclass(slots=True)
class _Block:
    start: float
    end: float
    lines: list[str]

    @property
    def text(self) -> str:
        lines = [line for line in self.lines if line.strip()]
        later = (space_between(_plain(one), _plain(other)) + other for one, other in pairwise(lines))
        return "".join([*lines[:1], *later])


def subtitle_segments(text: str) -> list[Segment]:
    is_vtt = text.lstrip().startswith("WEBVTT")
    blocks = _blocks(re.split(r"\r*\n|\r", text.replace("\ufeff", "")), is_vtt)
    if not blocks and not is_vtt:
        raise UsageError("no times were found: a transcript is SRT, WebVTT or a Whisper's JSON")
    _unroll(blocks)
    return [_segment(group) for group in _by_highlight(blocks)]


def _blocks(lines: list[str], is_vtt: bool) -> list[_Block]:
    blocks: list[_Block] = []
    body: list[str] = []
    counter = 0
    for number, line in enumerate(lines, 1):
        if timing := _TIMING.fullmatch(line):
            # The line before is the cue's number or name, unless it is the last cue's text.
            label, apart = (body or [""])[-1].strip(), len(body) > 1 and not body[-2].strip()
            counter += 1
            if label.isdecimal() and len(label) < 10 and (apart or not blocks or int(label) == counter):
                counter = int(body.pop())
            elif is_vtt and apart:
                body.pop()
            if not blocks and not is_vtt and "".join(body).strip():
                raise UsageError(f"there is text without a time before line {number}")
            blocks.append(_Block(_seconds(timing[1]), _seconds(timing[2]), body := []))
        elif _LIKE_TIMING.match(line):
            raise UsageError(f"line {number}: the times cannot be read")
        else:
            body.append(line)
    for block in blocks:
        block.lines = list(_without_notes(block.lines)) if is_vtt else block.lines
        while block.lines and not block.lines[-1].strip():
            block.lines.pop()
    return blocks


def _without_notes(lines: list[str]) -> Iterator[str]:
    in_note = False
    for before, line in pairwise(["-->", *lines]):
        if not before.strip():
            in_note = _NOT_A_CUE.match(line) is not None
        if not in_note:
            yield line


def _unroll(blocks: list[_Block]) -> None:
    """Rolling captions show each line again, above the next. In other files a repeat was said twice."""
    shown = [[_plain(line).strip() for line in block.lines] for block in blocks]
    repeats = [0]
    for block, (before, lines) in zip(blocks[1:], pairwise(shown), strict=True):
        # Between two cues YouTube has one of 10 ms, with nothing new.
        most = min(3, len(lines) - (block.end - block.start > _INSTANT_SECONDS))
        repeats.append(next((n for n in range(most, 0, -1) if lines[:n] == before[-n:]), 0))
    if 3 * sum(map(bool, repeats)) >= len(blocks) > 2:
        for block, count in zip(blocks, repeats, strict=True):
            del block.lines[:count]


def _by_highlight(blocks: list[_Block]) -> Iterator[list[_Block]]:
    """With --highlight_words, Whisper repeats a cue for each word, which it underlines, and each pause."""
    group: list[_Block] = []
    shown, reached = "", -1
    for block in blocks:
        text = block.text
        letters, place = "".join(_plain(text).split()), text.find("<u>")
        goes_on = reached >= 0 and letters == shown and abs(block.start - group[-1].end) < _INSTANT_SECONDS
        if group and not (goes_on and (place < 0 or place > reached)):
            yield group
            group, reached = [], -1
        group.append(block)
        shown, reached = letters, max(reached, place)
    if group:
        yield group


def _segment(group: list[_Block]) -> Segment:
    start, end, text = group[0].start, group[-1].end, group[0].text
    tokens: list[Token] = []
    if len(group) > 1:
        tokens = [(_plain(word[1]), (b.start, b.end)) for b in group if (word := _UNDERLINED.search(b.text))]
    elif len(parts := _INLINE_TIME.split(text)) > 1:
        times = [start, *map(_seconds, parts[1::2]), end]
        tokens = [
            (spoken(_plain(part)), span) for part, span in zip(parts[::2], pairwise(times), strict=True)
        ]
    return Segment(start, end, _plain(text), tokens)


def _plain(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub("", text))


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600), strict=False)), 3)
