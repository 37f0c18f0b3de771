"""A multi-layer perceptron for each speaker. The score is the share of frames that vote for them."""

import warnings

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Bools, Floats
from streamid.compute.cells import Cells
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.bands import Band
from streamid.models.classic.cells import CellScorer
from streamid.models.classic.voting import VotingModel

HIDDEN_UNITS = 64

_ITERATIONS = 60
_WEIGHT_DECAY = 0.3
_SPEAKERS_A_PASS = 8  # their units stay in cache


def load(settings: RecognitionSettings) -> Perceptrons:
    return Perceptrons("mlp", settings)


class Perceptrons(VotingModel):
    """A profile has, for each hidden unit, its weights, bias and output weight; then the output's bias."""

    def learn(self, frames: Floats, own: Bools) -> Floats:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        network = MLPClassifier(
            (HIDDEN_UNITS,),
            "logistic",
            solver="lbfgs",
            alpha=_WEIGHT_DECAY,
            max_iter=_ITERATIONS,
            random_state=0,
        )
        with warnings.catch_warnings(
            action="ignore", category=ConvergenceWarning
        ):  # it stops early on purpose
            network.fit(frames, own)
        units = np.column_stack([network.coefs_[0].T, network.intercepts_[0], network.coefs_[1]])
        return np.append(units, network.intercepts_[1]).astype(np.float32)

    def cell_scorer(self, profiles: Floats, band: Band) -> CellScorer:
        # logistic(x) = (1 + tanh(x / 2)) / 2, and numpy's tanh is vectorised.
        halves = profiles[:, :-1].reshape(len(profiles), HIDDEN_UNITS, -1) * np.float32(0.5)
        thresholds = -profiles[:, -1] - halves[..., -1].sum(1)
        passes = [
            (Affine(np.concatenate(some[..., :-2]), some[..., -2].ravel()), some[..., -1].copy())
            for some in np.split(halves, range(_SPEAKERS_A_PASS, len(halves), _SPEAKERS_A_PASS))
        ]

        def score(cells: Cells) -> Floats:
            frames = np.ascontiguousarray(cells.means)
            outputs = [
                np.einsum("fsu,su->fs", np.tanh(hidden(frames)).reshape(len(frames), *output.shape), output)
                for hidden, output in passes
            ]
            return cells.average((np.hstack(outputs) > thresholds).astype(np.float32))

        return score
