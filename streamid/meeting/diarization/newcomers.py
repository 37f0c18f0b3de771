"""Finds the start of a voice that has not been heard before."""

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.meeting.diarization.decoding import NOBODY, switch_cost
from streamid.meeting.diarization.priors import Priors
from streamid.meeting.diarization.similarity import add_to, length, llr
from streamid.models.segmenter import STEPS_A_BLOCK

_FEWEST_BLOCKS = 2.0


@kernel
def newcomer_odds(
    vectors: Floats, clean: Floats, cues: Floats, owners: Ints, sums: Floats, sizes: Floats, scales: Doubles,
    priors: Priors,
) -> Doubles:  # fmt: skip
    """The log odds that a new voice speaks from each block on. The voices hold the blocks they own."""
    sums, sizes = sums.copy(), sizes.copy()
    since, since_size = np.zeros(sums.shape[1], np.float32), np.zeros(len(scales), np.float32)
    shares = np.zeros(len(sums))
    odds = np.full(len(vectors), -1e9)
    cost = priors.newcomer + np.log1p(sizes[:, 0].sum() / priors.opening_blocks)
    for cut in range(len(vectors) - 1, -1, -1):
        owner = owners[cut]
        if owner == NOBODY:
            continue
        for part, scale in enumerate(scales):
            add_to(since, scale, vectors[cut], clean[cut, part])
            add_to(sums[owner], scale, vectors[cut], -clean[cut, part])
            since_size[part] += clean[cut, part]
            sizes[owner, part] = max(sizes[owner, part] - clean[cut, part], 0.0)
        shares[owner] += clean[cut, 0]
        if sizes[owner, 0] < _FEWEST_BLOCKS:  # this is already a new voice
            break
        if since_size[0] < _FEWEST_BLOCKS:
            continue
        switch = 1e9
        for step in range(max(0, cut - 1) * STEPS_A_BLOCK, (cut + 1) * STEPS_A_BLOCK):
            switch = min(switch, switch_cost(cues[step], priors))
        known = _best_known(since, since_size, shares, sums, sizes, scales)
        odds[cut] = -known - cost - priors.newcomer_switch * switch
    return odds


@kernel
def _best_known(
    since: Floats, size: Floats, shares: Doubles, sums: Floats, sizes: Floats, scales: Doubles
) -> float:
    """The highest ratio for any one voice, or for those who are thought to have taken turns."""
    best, blend, blend_size = -1e9, np.zeros_like(since), np.zeros_like(size)
    for who, share in enumerate(shares / shares.sum()):
        best = max(best, llr(scales, since, size, sums[who], sizes[who]))
        if share:
            for part, scale in enumerate(scales):
                add_to(blend, scale, sums[who], share / length(scale, sums[who]))
                blend_size[part] += share * sizes[who, part]
    return max(best, llr(scales, since, size, blend, blend_size))
