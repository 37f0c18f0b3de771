"""Who speaks when, from the whole meeting: clustering of the pool, then resegmentation."""

from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.meeting.diarization import decoding
from streamid.meeting.diarization.clustering import FREE, MOST_VOICES, cluster, nearest, totals
from streamid.meeting.diarization.decoding import NOBODY
from streamid.meeting.diarization.history import History
from streamid.meeting.diarization.pool import Pool
from streamid.meeting.diarization.priors import IN_MONOLOGUES, IN_SECOND_PASS, Priors
from streamid.models.segmenter import SPEECH

_MOST_ROUNDS = 8
_LEAD_IN_STEPS = 50
_MONOLOGUE_STEPS = 500  # most turns are longer; a lecture must not outweigh the discussion after it


class Diarization(NamedTuple):
    speakers: Ints
    """[steps, 2]: the main and the second speaker, or NOBODY."""
    owners: Ints
    """Of each block that holds one voice."""
    sums: Floats
    sizes: Floats
    groups: Ints
    """Of each speaker."""


def diarize(
    pool: Pool, history: History, scales: Doubles, priors: Priors, count: int | None, groups: Ints
) -> Diarization:
    """`groups` has a number for each piece that must stay with its like and apart from others, or FREE."""
    priors = priors._replace(**IN_SECOND_PASS)
    vectors, weights, cues = history.latest(history.end)
    clean = decoding.clean_weights(weights, cues)
    fewest, most = (1, MOST_VOICES) if count is None else (count, count)
    speakers = _first_speakers(pool, scales, priors, fewest, most, groups)
    owners, voices = np.append(speakers, NOBODY)[history.pieces[: history.end]], speakers.max() + 1
    groups = np.array([groups[speakers == who].max() for who in range(voices)])

    def summed() -> tuple[Floats, Floats]:
        sums, sizes = (np.zeros((len(groups), size), np.float32) for size in (vectors.shape[1], len(scales)))
        decoding.add_blocks(sums, sizes, vectors, clean, owners, scales)
        return sums, sizes

    sums, sizes = summed()
    for round_ in range(_MOST_ROUNDS):
        close = decoding.closeness(vectors, clean, owners, sums, sizes, scales, priors.shrinkage)
        path = decoding.main_path(close, weights, cues, scales, NOBODY, priors)
        before, owners = owners, decoding.block_owners(path, cues, clean)
        if round_ == _MOST_ROUNDS - 1 or (round_ and np.mean(owners != before) < 0.002):
            break
        sums, sizes = summed()
        floor = path[cues[:, SPEECH] > priors.speech]
        turns = np.diff(np.flatnonzero(np.diff(floor)), prepend=-1, append=len(floor) - 1)
        monologues = np.median(turns) > _MONOLOGUE_STEPS
        own = priors._replace(**IN_MONOLOGUES) if monologues else priors
        same = cluster(sums, sizes, scales, own, fewest=fewest, groups=groups, leniency=priors.leniency)
        if same.max() + 1 < len(groups):
            owners = np.append(same, NOBODY)[owners]
            groups = np.array([groups[same == who].max() for who in range(same.max() + 1)])
            sums, sizes = summed()
    steps = decoding.speakers(path, close, weights, cues, sums, sizes, scales, priors)
    return Diarization(without_early_seconds(steps), owners, sums, sizes, groups)


def without_early_seconds(speakers: Ints) -> Ints:
    """An overlap does not show that someone has joined: they must have had the floor, or soon take it."""
    kept = speakers.copy()
    for who, first in zip(*np.unique(speakers[:, 0], return_index=True), strict=True):
        early = kept[: max(0, first - _LEAD_IN_STEPS), 1]
        early[early == who] = NOBODY
    return kept


def _first_speakers(
    pool: Pool, scales: Doubles, priors: Priors, fewest: int, most: int, groups: Ints
) -> Ints:
    # A group starts as one cluster.
    keys = np.where(groups == FREE, np.arange(len(groups)) + groups.max() + 1, groups)
    _, firsts, starts = np.unique(keys, return_index=True, return_inverse=True)
    sums, weights = (totals(rows, starts, len(firsts)) for rows in (pool.sums, pool.weights))
    speakers = cluster(sums, weights, scales, priors, fewest=fewest, most=most, groups=groups[firsts])
    for _ in range(2):
        moved = nearest(sums, weights, speakers, int(speakers.max()) + 1, scales)
        speakers = np.unique(np.where(groups[firsts] == FREE, moved, speakers), return_inverse=True)[1]
    return speakers[starts]
