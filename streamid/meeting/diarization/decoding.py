"""From known voices and a segmenter's cues to who speaks at each step. Both passes use it.

The main speaker is the best path through a hidden Markov model with a state for each voice. A
second speaker is then chosen for each overlap.
"""

import math

import numpy as np

from streamid.compute.arrays import Bools, Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.meeting.diarization.priors import Priors
from streamid.meeting.diarization.similarity import CONTEXT, EVIDENCE, add_to, length, product, purity
from streamid.models.segmenter import CHANGE, CUES, OVERLAP, SPEECH, STEPS_A_BLOCK

NOBODY = -1
DETECTED, REPEATED, ALL_CUES = range(CUES, CUES + 3)
"""Beside the segmenter's cues: whether the speech detector agrees, and whether the audio is a copy."""

_WORD_GAP_STEPS = 6
_NEIGHBOUR_STEPS = 12


@kernel
def clean_weights(weights: Floats, cues: Floats) -> Floats:
    """[blocks, models]: what each block may teach about a voice. An overlap or a copy teaches nothing."""
    clean = weights.copy()
    for block in range(len(weights)):
        own = cues[block * STEPS_A_BLOCK : (block + 1) * STEPS_A_BLOCK]
        clean[block] *= np.float32(
            (1 - own[:, OVERLAP].mean()) ** 2 * min(1.0, 1.5 * float(own[:, SPEECH].mean()))
        )
        clean[block] *= 1 - own[0, REPEATED]
    return clean


@kernel
def add_blocks(
    sums: Floats, sizes: Floats, vectors: Floats, clean: Floats, owners: Ints, scales: Doubles
) -> None:
    """Add each block to the voice that owns it."""
    for block, owner in enumerate(owners):
        if owner != NOBODY:
            for part, scale in enumerate(scales):
                add_to(sums[owner], scale, vectors[block], clean[block, part])
                sizes[owner, part] += clean[block, part]


@kernel
def closeness(
    vectors: Floats,
    clean: Floats,
    owners: Ints,
    sums: Floats,
    sizes: Floats,
    scales: Doubles,
    shrinkage: float,
) -> Floats:
    """[blocks, models, voices]: cosines with the voices' true directions, as if no voice held that sound."""
    close = np.zeros((len(vectors), len(scales), len(sums)), np.float32)
    products, rest = np.empty(len(sums)), np.empty(len(sums))
    for part, scale in enumerate(scales):
        reach, lengths = int(scale[CONTEXT]), np.empty(len(sums))
        for who, size in enumerate(sizes[:, part]):
            lengths[who] = length(scale, sums[who]) * purity(scale, size + 1e-3) / (size + 1e-3)
        for block, vector in enumerate(vectors):
            if not product(scale, vector, vector):
                continue
            for who in range(len(sums)):
                products[who], rest[who] = product(scale, vector, sums[who]), sizes[who, part]
            for other in range(max(0, block - reach + 1), min(len(vectors), block + reach)):
                if owners[other] != NOBODY:
                    products[owners[other]] -= clean[other, part] * product(scale, vector, vectors[other])
                    rest[owners[other]] -= clean[other, part]
            for who in range(len(sums)):
                products[who] = products[who] / lengths[who] if rest[who] > 0.01 else 0.0
            usual, doubt = products.sum() / max(rest.sum(), 0.01), shrinkage * math.sqrt(reach)
            for who in range(len(sums)):
                close[block, part, who] = (products[who] + doubt * usual) / (max(rest[who], 0.0) + doubt)
    return close


@kernel
def switch_cost(cues: Floats, priors: Priors) -> float:
    """Of a new main speaker at one step."""
    change = min(max(cues[CHANGE], 1e-3), 0.99)
    cost = max(priors.switch - priors.switch_slope * math.log(change / (1 - change)), 0.5)
    return float(cost - max(cost - priors.switch_in_pause, 0.0) * max(1 - cues[SPEECH], cues[OVERLAP]))


@kernel
def main_path(
    close: Floats, weights: Floats, cues: Floats, scales: Doubles, first: int, priors: Priors
) -> Ints:
    """The main speaker at every step, even in silence. `first` had the floor before, or is NOBODY."""
    steps, voices = len(cues), close.shape[2]
    scores, fits = np.zeros(voices), np.zeros(voices)
    if first != NOBODY:
        scores[first] = priors.switch_in_pause
    switched, leaders = np.zeros((steps, voices), np.bool_), np.zeros(steps, np.int64)
    spoken = 1.0
    for step in range(steps):
        block = step // STEPS_A_BLOCK
        if step % STEPS_A_BLOCK == 0:
            spoken = max(float(cues[step : step + STEPS_A_BLOCK, SPEECH].sum()), 1.0)
            for who in range(voices):
                fits[who] = 0.0
                for part, scale in enumerate(scales):
                    fits[who] += scale[EVIDENCE] * weights[block, part] * close[block, part, who]
        leaders[step] = scores.argmax()
        entry = scores[leaders[step]] - switch_cost(cues[step], priors)
        share = cues[step, SPEECH] / spoken * (1 - priors.overlap_discount * cues[step, OVERLAP])
        for who in range(voices):
            switched[step, who] = entry > scores[who]
            scores[who] = max(entry, scores[who]) + share * fits[who]
    path, who = np.empty(steps, np.int64), int(scores.argmax())
    for step in range(steps - 1, -1, -1):
        path[step] = who
        if switched[step, who]:
            who = leaders[step]
    return path


@kernel
def block_owners(path: Ints, cues: Floats, clean: Floats) -> Ints:
    """The voice of each block, unless its speech is shared between two."""
    owners = np.full(len(clean), NOBODY)
    for block in range(len(clean)):
        steps = slice(block * STEPS_A_BLOCK, (block + 1) * STEPS_A_BLOCK)
        speech, who = cues[steps, SPEECH], path[steps][cues[steps, SPEECH].argmax()]
        if clean[block, 0] > 0.05 and (speech * (path[steps] == who)).sum() > 0.75 * speech.sum():
            owners[block] = who
    return owners


@kernel
def speaking(path: Ints, cues: Floats, priors: Priors) -> Bools:
    """Whether each step is part of a turn."""
    held, reach = np.zeros(len(cues), np.bool_), int(priors.detector_steps)
    start = 0  # of this run of speech
    first, last, evidence = 0, 0, 0.0  # of one speaker's runs, with hardly a gap between
    end = 0  # of what is held
    for step in range(len(cues) + 1):
        # The detector knows music and tones better; the segmenter, where speech begins and ends.
        heard = step < len(cues) and cues[step, SPEECH] > priors.speech
        if heard and cues[max(0, step - reach) : step + reach + 1, DETECTED].any():
            if step == start and (not last or step - last > _WORD_GAP_STEPS or path[last - 1] != path[step]):
                first, evidence = step, 0.0
            last, evidence = step + 1, evidence + max(cues[step, SPEECH] - priors.sure_speech, 0.0)
            continue
        if step > start and evidence > priors.least_speech:
            goes_on = end and first - end <= priors.bridged_steps and path[end - 1] == path[first]
            for part in range(end if goes_on else first, step):
                held[part] = True
            end = step
        start = step + 1
    return held


@kernel
def speakers(
    path: Ints, close: Floats, weights: Floats, cues: Floats, sums: Floats, sizes: Floats, scales: Doubles,
    priors: Priors,
) -> Ints:  # fmt: skip
    """[steps, 2]: the main speaker and the second, or NOBODY."""
    who, held = np.full((len(path), 2), NOBODY), speaking(path, cues, priors)
    start = 0
    for step in range(len(path) + 1):
        overlaps = step < len(path) and held[step] and cues[step, OVERLAP] > priors.overlap
        if not overlaps or path[step] != path[start]:
            if step > start and len(sums) > 1:
                second, right = _second(path, start, step, close, weights, sums, sizes, scales, priors)
                gain = 0.0
                for inside in range(start, step):
                    gain += cues[inside, OVERLAP] * right - (1 - cues[inside, OVERLAP])
                if gain > priors.overlap_gain:
                    who[start:step, 1] = second
            start = step if overlaps else step + 1
        if step < len(path) and held[step]:
            who[step, 0] = path[step]
    return who


@kernel
def _second(
    path: Ints, start: int, end: int, close: Floats, weights: Floats, sums: Floats, sizes: Floats,
    scales: Doubles, priors: Priors,
) -> tuple[int, float]:  # fmt: skip
    """Who else speaks in these steps, and how probably."""
    main, odds = path[start], priors.talkative * np.log(sizes[:, 0] + 1e-3)
    around = path[max(0, start - _NEIGHBOUR_STEPS) : end + _NEIGHBOUR_STEPS]
    for who in range(len(sums)):
        odds[who] += priors.neighbour * (around == who).any()
        for part, scale in enumerate(scales):
            # Two voices at once sound like neither, but point between them.
            between = (
                product(scale, sums[main], sums[who]) / length(scale, sums[main]) / length(scale, sums[who])
            )
            gain = priors.blend * scale[EVIDENCE] / math.sqrt(max(2 + 2 * between, 0.1)) / STEPS_A_BLOCK
            for step in range(start, end):
                block = step // STEPS_A_BLOCK
                odds[who] += (
                    gain * weights[block, part] * (close[block, part, main] + close[block, part, who])
                )
    odds[main] = -1e9
    return int(odds.argmax()), 1 / np.exp(odds - odds.max()).sum()
