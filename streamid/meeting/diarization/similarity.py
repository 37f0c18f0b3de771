"""How alike two stretches of speech are within one meeting.

A stretch is the weighted sum of its blocks' unit embeddings, which have a part for each model. It
is its speaker's direction plus noise that shrinks with its weight. The meeting measures that noise
itself: how well the blocks of one turn agree.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamid.compute.arrays import Doubles, Floats
from streamid.compute.jit import kernel
from streamid.models.protocol import Traits

_START, _END, CONTEXT, _AGREEMENT, _SELVES, _STRANGERS, _SHARPNESS, EVIDENCE, _PAIRS = range(9)
_FIRST_GUESS_PAIRS = 40.0
_REMEMBERED_PAIRS = 2500.0  # ten minutes of speech


def new_scales(traits: Sequence[Traits], sizes: Sequence[int]) -> Doubles:
    """A row for each model: where its part lies, its traits, and what the meeting has measured."""
    ends = np.cumsum(sizes)
    rows = [
        (end - size, end, t.context, t.agreement, 1 - t.drift, t.strangers, t.sharpness, t.evidence)
        for t, size, end in zip(traits, sizes, ends, strict=True)
    ]
    return np.column_stack([np.array(rows), np.full(len(rows), _FIRST_GUESS_PAIRS)])


@kernel
def learn_agreement(scale: Doubles, one: Floats, other: Floats, weight: float) -> None:
    """Take two blocks of one turn that share no sound."""
    scale[_PAIRS] = min(scale[_PAIRS] + weight, _REMEMBERED_PAIRS)
    measured = scale[_AGREEMENT] + (product(scale, one, other) - scale[_AGREEMENT]) * weight / scale[_PAIRS]
    scale[_AGREEMENT] = min(max(measured, 0.01), 0.9)


@kernel
def product(scale: Doubles, one: Floats, other: Floats) -> float:
    """Of one model's parts."""
    start, end = int(scale[_START]), int(scale[_END])
    own, others, total = one[start:end], other[start:end], np.float32(0)
    for i in range(len(own)):
        total += own[i] * others[i]
    return float(total)


@kernel
def add_to(total: Floats, scale: Doubles, vector: Floats, weight: float) -> None:
    """One model's part."""
    start, end = int(scale[_START]), int(scale[_END])
    own, more = total[start:end], vector[start:end]
    for i in range(len(own)):
        own[i] += np.float32(weight) * more[i]


@kernel
def length(scale: Doubles, vector: Floats) -> float:
    return math.sqrt(product(scale, vector, vector) + 1e-12)


@kernel
def purity(scale: Doubles, blocks: float) -> float:
    """The expected cosine of this much speech with its speaker's direction."""
    noise = min(scale[CONTEXT], max(blocks, 1.0)) * (1 - scale[_AGREEMENT]) / scale[_AGREEMENT]
    return math.sqrt(blocks / (blocks + noise))


@kernel
def llr_of_cosine(
    scale: Doubles, cosine: float, blocks: float, other_blocks: float, leniency: float
) -> float:
    """One model's log-likelihood ratio of one speaker against two.

    It is 0 midway between what is expected of each. At a `leniency` of 1, it is 0 at what is expected of two.
    """
    best = purity(scale, blocks) * purity(scale, other_blocks)
    one, two = math.atanh(best * scale[_SELVES]), math.atanh(best * scale[_STRANGERS])
    seen = math.atanh(min(max(cosine, -0.999), 0.999))
    return float(scale[_SHARPNESS] * (one - two) * (seen - two - (1 - leniency) * (one - two) / 2))


@kernel
def llr(scales: Doubles, one: Floats, blocks: Floats, other: Floats, other_blocks: Floats) -> float:
    total = 0.0
    for part, scale in enumerate(scales):
        cosine = product(scale, one, other) / (length(scale, one) * length(scale, other))
        total += llr_of_cosine(scale, cosine, blocks[part], other_blocks[part], 0.0)
    return total


def true_cosine(scales: Doubles, sums: Floats, sizes: Floats, one: int, other: int) -> float:
    """The cosine that two voices would have given endless speech, by the last model, which is the best."""
    scale, purities = scales[-1], [purity(scales[-1], float(sizes[who, -1]) + 1e-3) for who in (one, other)]
    lengths = length(scale, sums[one]) * length(scale, sums[other])
    return product(scale, sums[one], sums[other]) / lengths / math.prod(purities)
