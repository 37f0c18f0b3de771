"""Each label's clearest speech in a recording, to be heard or enrolled."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.audio.source import AudioSource
from streamid.compute.arrays import Floats
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE
from streamid.meeting.events import Turn

_EDGE_SECONDS = 0.3  # of a stretch; they may hold the neighbour's voice
_LONGEST_SECONDS = 10.0  # of one stretch, where there are enough others to hear
_TOTAL_SECONDS = 45.0


def excerpts(source: AudioSource, turns: Sequence[Turn]) -> dict[str, Clip]:
    """For each label that ever speaks alone, its longest such stretches, the longest first."""
    own_rate, pieces = source.open_mono()
    rate = NARROW_RATE if own_rate == NARROW_RATE else WIDE_RATE
    wanted = [(label, round(a * rate), round(b * rate)) for label, a, b in _longest(solos(turns))]
    found: list[list[Floats]] = [[] for _ in wanted]
    position = 0
    for piece in files.resampled(pieces, own_rate, rate):
        for (_, start, end), parts in zip(wanted, found, strict=True):
            if start < position + len(piece) and end > position:
                parts.append(piece[max(0, start - position) : end - position].copy())
        position += len(piece)
    speech: dict[str, list[Floats]] = defaultdict(list)
    for (label, _, _), parts in zip(wanted, found, strict=True):
        speech[label] += parts
    return {label: Clip.at_full_scale(np.concatenate(own), rate) for label, own in speech.items() if own}


def solos(turns: Sequence[Turn]) -> list[tuple[str, float, float]]:
    """The stretches in which just one label speaks."""
    edges = sorted(
        (time, starts, str(t.speaker)) for t in turns for time, starts in ((t.start, 1), (t.end, 0))
    )
    stretches: list[tuple[str, float, float]] = []
    since = 0.0
    speaking: list[str] = []
    for time, starts, label in edges:
        if len(speaking) == 1 and time > since:
            goes_on = stretches and stretches[-1][::2] == (speaking[0], since)
            stretches.append((speaking[0], stretches.pop()[1] if goes_on else since, time))
        (speaking.append if starts else speaking.remove)(label)
        since = time
    return stretches


def _longest(stretches: list[tuple[str, float, float]]) -> list[tuple[str, float, float]]:
    chosen = []
    taken: dict[str, float] = defaultdict(float)
    to_come: dict[str, float] = defaultdict(float)
    for label, start, end in stretches:
        to_come[label] += min(end - start, _LONGEST_SECONDS)
    for label, start, end in sorted(stretches, key=lambda stretch: stretch[1] - stretch[2]):
        to_come[label] -= min(end - start, _LONGEST_SECONDS)
        edge = min(_EDGE_SECONDS, (end - start) / 4)
        longest = max(_LONGEST_SECONDS, _TOTAL_SECONDS - taken[label] - to_come[label])
        if (seconds := min(end - start - 2 * edge, longest, _TOTAL_SECONDS - taken[label])) > 0:
            chosen.append((label, start + edge, start + edge + seconds))
            taken[label] += seconds
    return chosen
