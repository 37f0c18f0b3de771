"""A neural tree network for each speaker: perceptrons that split the frames until a leaf is nearly pure.

The score is the share of frames that vote for the speaker, each weighted by its leaf's confidence.
"""

import numpy as np

from streamid.compute.arrays import Bools, Floats, Ints
from streamid.compute.cells import Cells
from streamid.compute.jit import kernel
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.bands import Band
from streamid.models.classic.cells import CellScorer
from streamid.models.classic.voting import VotingModel

DEPTH = 6

_PURE = 0.97
_FEWEST_FRAMES = 40  # to split a node
_DECAY = 333.333


def load(settings: RecognitionSettings) -> TreeNetworks:
    return TreeNetworks("tree", settings)


class TreeNetworks(VotingModel):
    """A profile is a heap of nodes: weights, bias, whether it splits, and the speaker's share of it."""

    def learn(self, frames: Floats, own: Bools) -> Floats:
        from sklearn.linear_model import LogisticRegression

        nodes = np.zeros((2 ** (DEPTH + 1) - 1, frames.shape[1] + 3), np.float32)

        def grow(node: int, here: Ints) -> None:
            ours, theirs = own[here].sum(), (~own[here]).sum()
            nodes[node, -1] = (ours + 1) / (len(here) + 2)
            mixed = len(here) >= _FEWEST_FRAMES and max(ours, theirs) < _PURE * len(here)
            if not mixed or node >= len(nodes) // 2:
                return
            # With the sides weighted equally, even a node that is mostly one side's is split.
            balanced = len(here) / 2 / np.where(own[here], ours, theirs)
            perceptron = LogisticRegression(alpha=_DECAY, solver="newton-cholesky", tol=1e-2)
            perceptron.fit(frames[here].astype(float), own[here], balanced)
            right = frames[here] @ perceptron.coef_[0] + perceptron.intercept_ > 0
            if right.any() and not right.all():
                nodes[node, :-1] = [*perceptron.coef_[0], *perceptron.intercept_, 1]
                grow(2 * node + 1, here[~right])
                grow(2 * node + 2, here[right])

        grow(0, np.arange(len(frames)))
        return nodes.ravel()

    def cell_scorer(self, profiles: Floats, band: Band) -> CellScorer:
        trees = np.ascontiguousarray(profiles).reshape(len(profiles), 2 ** (DEPTH + 1) - 1, -1)

        def score(cells: Cells) -> Floats:
            shares = _leaf_shares(trees, np.ascontiguousarray(cells.means))
            confidence = np.maximum(shares, 1 - shares)
            votes = cells.average(confidence * (shares > 0.5))
            return np.asarray(votes / np.maximum(cells.average(confidence), 0.5), np.float32)

        return score


@kernel
def _leaf_shares(trees: Floats, frames: Floats) -> Floats:
    shares = np.empty((len(frames), len(trees)), np.float32)
    size = frames.shape[1]
    for tree in range(len(trees)):
        for frame in range(len(frames)):
            node = 0
            while trees[tree, node, size + 1]:
                total = trees[tree, node, size]
                for i in range(size):
                    total += trees[tree, node, i] * frames[frame, i]
                node = 2 * node + 1 + (total > 0)
            shares[frame, tree] = trees[tree, node, size + 2]
    return shares
