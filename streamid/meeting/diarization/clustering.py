"""Groups stretches of speech by speaker.

Stretches are `sums` [stretches, size] of weighted unit embeddings, with their `weights`
[stretches, models]. The merge that loses the least likelihood comes first, as in Ward's method, so
an odd stretch joins a large cluster rather than taking a speaker's place.
"""

import math

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.meeting.diarization.priors import Priors
from streamid.meeting.diarization.similarity import EVIDENCE, llr_of_cosine, product

FREE = -1
MOST_VOICES = 100
_NEVER = 1e30
_STRICTNESS = np.arange(0, 0.21, 0.02).tolist()  # the share by which cosines are lowered


def cluster(
    sums: Floats, weights: Floats, scales: Doubles, priors: Priors, *,
    fewest: int = 1, most: int | None = None, groups: Ints | None = None, caution: float = 0.0,
    leniency: float = 0.0,
) -> Ints:  # fmt: skip
    """Each stretch's speaker, numbered from 0.

    Between `fewest` and `most`, two clusters stay apart if they are likely two people, by a margin
    of `caution` in log odds. Stretches of different `groups` always do, unless one is FREE.
    `leniency` is for whole voices only: among pieces, one wrong merge would lead to the next.
    """
    groups = np.full(len(sums), FREE) if groups is None else groups
    most = len(sums) if most is None else most
    priors = priors._replace(distinct=priors.distinct + caution, leniency=leniency)
    # To find more people than are plain to see, ask less of a difference before cutting anyone in half.
    for strictness in _STRICTNESS if 1 < fewest <= MOST_VOICES else _STRICTNESS[:1]:
        roots, forced = _agglomerate(sums, weights, scales, groups.copy(), fewest, most, priors, strictness)
        if not forced:
            break
    return np.unique(roots, return_inverse=True)[1]


@kernel
def totals(rows: Floats, speakers: Ints, count: int) -> Floats:
    """The sum of each speaker's rows."""
    sums = np.zeros((count, rows.shape[1]), np.float32)
    for row in range(len(rows)):
        total, own = sums[speakers[row]], rows[row]
        for i in range(len(own)):
            total[i] += own[i]
    return sums


@kernel
def nearest(sums: Floats, weights: Floats, speakers: Ints, count: int, scales: Doubles) -> Ints:
    """A step of k-means: for each stretch, the speaker whom it suits best once it has left its own."""
    voices, sizes = totals(sums, speakers, count), totals(weights, speakers, count)
    gains = np.zeros((len(sums), count))
    for scale in scales:
        squares = np.array([product(scale, voice, voice) for voice in voices])
        for row, stretch in enumerate(sums):
            square = product(scale, stretch, stretch)
            for who in range(count):
                both, rest = product(scale, stretch, voices[who]), squares[who]
                if who == speakers[row]:
                    both, rest = both - square, rest - 2 * both + square
                gains[row, who] += scale[EVIDENCE] * both / math.sqrt(max(rest, 1e-3))
    moved = speakers.copy()
    for row, own in enumerate(speakers):
        if sizes[own, 0] > 2 * weights[row, 0]:  # most of a speaker has too little left to compare with
            moved[row] = gains[row].argmax()
    return moved


@kernel
def _agglomerate(
    sums: Floats, weights: Floats, scales: Doubles, groups: Ints, fewest: int, most: int,
    priors: Priors, strictness: float,
) -> tuple[Ints, bool]:  # fmt: skip
    """Each stretch's first fellow, and whether more would have been merged but for `fewest`."""
    count, sizes = len(sums), weights.copy()
    products = np.empty((len(scales), count, count))
    for part, scale in enumerate(scales):
        for i in range(count):
            for j in range(i + 1):
                products[part, i, j] = products[part, j, i] = product(scale, sums[i], sums[j])
    roots, losses = np.arange(count), np.full((count, count), _NEVER)
    for i in range(count):
        for j in range(i):
            losses[i, j] = _loss(products, scales, groups, i, j)
    refused, too_many = np.zeros((count, count), np.bool_), False
    while True:
        least, gone, kept = _NEVER, 0, 0
        for i in range(len(roots)):
            if roots[i] == i:
                for j in range(i):
                    if losses[i, j] < least and not refused[i, j]:
                        least, gone, kept = losses[i, j], i, j
        if least == _NEVER:
            if count <= most or too_many:
                return roots, False
            too_many, refused[:] = True, False
            continue
        odds = priors.distinct + priors.stray / max(min(sizes[gone, 0], sizes[kept, 0]), 0.1)
        leniency = _leniency(sizes[gone, 0], sizes[kept, 0], priors)
        for part, table in enumerate(products):
            cosine = table[gone, kept] / math.sqrt(table[gone, gone] * table[kept, kept] + 1e-12)
            odds += llr_of_cosine(
                scales[part], cosine * (1 - strictness), sizes[gone, part], sizes[kept, part], leniency
            )
        if odds < 0 and not (too_many and count > most):
            refused[gone, kept] = True
            continue
        if count <= fewest:
            return roots, not too_many
        for table in products:
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
        sizes[kept] += sizes[gone]
        groups[kept] = max(groups[kept], groups[gone])
        roots[roots == gone] = kept
        losses[gone], losses[:, gone], count = _NEVER, _NEVER, count - 1
        for other in range(len(roots)):
            if roots[other] == other and other != kept:
                i, j = max(other, kept), min(other, kept)
                losses[i, j], refused[i, j] = _loss(products, scales, groups, i, j), False


@kernel
def _leniency(blocks: float, other_blocks: float, priors: Priors) -> float:
    """The more someone says, the odder a part of it can be found, and the smaller that part the odder."""
    smaller, larger = min(blocks, other_blocks), max(blocks, other_blocks, 0.1)
    varied = larger**2 / (larger**2 + priors.one_manner_blocks**2)
    return priors.leniency * varied * (1 - priors.equals * math.sqrt(smaller / larger))


@kernel
def _loss(products: Doubles, scales: Doubles, groups: Ints, i: int, j: int) -> float:
    """A cluster's log likelihood is in proportion to the length of its sum."""
    if groups[i] != groups[j] and min(groups[i], groups[j]) != FREE:
        return _NEVER
    loss = 0.0
    for part in range(len(scales)):
        one, other, both = products[part, i, i], products[part, j, j], products[part, i, j]
        joined = math.sqrt(max(one + other + 2 * both, 0.0))
        loss += scales[part, EVIDENCE] * (math.sqrt(max(one, 0.0)) + math.sqrt(max(other, 0.0)) - joined)
    return loss
