"""GMM-UBM: the means of a background mixture, MAP-adapted to each speaker.

Statistics are the occupancy and first-order statistics of each frame's top components. With those
alignments held, a speaker's log-likelihood ratio is linear in the statistics, so a frame costs
the same however many people are enrolled. The score is that product, with both sides scaled to
unit length, channel directions removed and impostor spread divided out.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Floats, Ints, load_arrays, unit_rows
from streamid.compute.jit import kernel
from streamid.compute.mixture import Mixture
from streamid.compute.states import stacked
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.models.protocol import Likeness, Pace, PairScorer, ProbingModel, fingerprint

RELEVANCE = np.float32(1)


def load(settings: RecognitionSettings) -> GmmUbm:
    return GmmUbm({band: load_arrays(settings.file(f"gmm-{band}.npz")) for band in Band})


class Background:
    """One band's features and mixture."""

    PARTS = ("prior_mean", "weights", "means", "variances")

    def __init__(self, band: Band, arrays: Arrays) -> None:
        self.cepstra = Cepstra(band, arrays["prior_mean"])
        self.mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
        self._precisions = (1 / np.sqrt(arrays["variances"])).astype(np.float32)
        self.statistics_size = len(arrays["weights"]) * (1 + self.cepstra.size)

    def statistics(self, blocks: Blocks, states: Sequence[Floats]) -> Floats:
        with stacked(states) as state:
            features = self.cepstra(blocks.spectra, blocks.speech, blocks.owners, state)
        return self.mixture.statistics(features, blocks.speech.sum(1)).reshape(-1, self.statistics_size)

    def adapted(self, statistics: Floats) -> Floats:
        """Unit supervectors: each mean's MAP shift over its posterior deviation."""
        means = self.mixture.means
        out = np.empty((len(statistics), *means.shape), np.float32)
        by_component = np.ascontiguousarray(statistics).reshape(len(statistics), len(means), -1)
        _adapt(by_component, means, self._precisions, out)
        return out.reshape(len(statistics), means.size)


class GmmUbm(ProbingModel):
    scores_in_deviations = True
    score_spread = 1.0

    def __init__(self, arrays: dict[Band, Arrays]) -> None:
        self._backgrounds = {band: Background(band, arrays[band]) for band in Band}
        self._spaces = {band: _Space(arrays[band]) for band in Band}
        parts = [arrays[band][part] for band in Band for part in Background.PARTS]
        self.statistics_key = fingerprint("gmm", parts)
        self.score_key = fingerprint("gmm", parts + [arrays[band]["spreads"] for band in Band])

    def statistics_size(self, band: Band) -> int:
        return self._backgrounds[band].statistics_size

    def new_state(self, band: Band, pace: Pace) -> Floats:
        return np.zeros(self._backgrounds[band].cepstra.state_size, np.float32)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Floats]) -> Floats:
        return self._backgrounds[band].statistics(blocks, states)

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        space = self._spaces[band]
        centred = self._backgrounds[band].adapted(statistics) - space.centre
        return unit_rows(centred - centred @ space.channels.T @ space.channels)

    def probes(self, statistics: Floats, band: Band) -> _Probes:
        return self._spaces[band].probes(self._backgrounds[band].adapted(statistics))

    def probe_scorer(self, profiles: Floats, band: Band) -> Callable[[_Probes], Floats]:
        space = self._spaces[band]
        product, scales = space.product(profiles), space.scales(profiles @ space.voices.T)
        return lambda tests: (
            product(tests.vectors) / tests.lengths[:, None] * (tests.scales[:, None] + scales)
        )

    def likeness(self, profiles: Floats, band: Band) -> Likeness:
        space = self._spaces[band]
        along_voices = profiles @ space.voices.T
        product, scales = Affine(along_voices), space.scales(along_voices)

        def of_tests(tests: _Probes, scores: Floats) -> Floats:
            return (scores / (tests.scales[:, None] + scales) - product(tests.along_voices)) / space.remainder

        among: Floats = profiles @ profiles.T - product(along_voices)
        return Likeness(among / space.remainder, of_tests)

    def pack(self, profiles: Floats, band: Band) -> list[bytes]:
        """A byte a value, after what `pair_scorer` would otherwise work out for every pair."""
        space = self._spaces[band]
        packed = np.empty(len(profiles), space.packed)
        peaks = np.abs(profiles).max(1, keepdims=True, initial=1e-12)
        packed["values"] = values = np.rint(profiles * (127 / peaks))
        packed["step"] = 1 / np.linalg.norm(values, axis=1).clip(min=1)
        units = values * packed["step"][:, None]
        packed["along_centre"], packed["scale"] = units @ space.centre, space.scales(units @ space.voices.T)
        return [profile.tobytes() for profile in packed]

    def unpack(self, packed: Sequence[bytes], band: Band) -> Floats:
        people = np.frombuffer(b"".join(packed), self._spaces[band].packed)
        profiles: Floats = people["values"] * people["step"][:, None]
        return profiles

    def pair_scorer(self, statistics: Floats, band: Band) -> PairScorer:
        space, (tests, lengths, _, test_scales) = self._spaces[band], self.probes(statistics, band)

        def score(rows: Ints, packed: Sequence[bytes]) -> Floats:
            joined = np.frombuffer(b"".join(packed), np.int8).reshape(len(rows), space.packed.itemsize)
            people = joined.view(space.packed)[:, 0]
            products = _pair_products(tests, rows, joined) * people["step"] - people["along_centre"]
            scores: Floats = products / lengths[rows] * (test_scales[rows] + people["scale"])
            return scores

        return score


class _Probes(NamedTuple):
    vectors: Floats
    lengths: Floats
    """Once centred and clear of channels."""
    along_voices: Floats
    scales: Floats


class _Space:
    """One band's centre of supervectors, and the main directions of channels and of voices."""

    def __init__(self, arrays: Arrays) -> None:
        self.centre, self.channels, self.voices = arrays["centre"], arrays["channels"], arrays["voices"]
        self._spreads = arrays["spreads"]
        self.remainder: np.float32 = np.sqrt(self._spreads[-1])
        """The deviation of cosines that the directions of voices leave."""
        self._unit_less_centre = 1 - float(self.centre @ self.centre)
        numbers = [(name, "<f4") for name in ("step", "along_centre", "scale")]
        self.packed = np.dtype([("values", np.int8, len(self.centre)), *numbers])

    @cached_property
    def _measuring(self) -> Affine:
        return self.product(np.vstack([self.centre, self.channels, self.voices]))

    def product(self, directions: Floats) -> Affine:
        """With a test less the centre. Profiles and voice directions are at right angles to the channels,
        so a test needs no projection."""
        return Affine(directions, -directions @ self.centre, coarse=True)

    def probes(self, vectors: Floats) -> _Probes:
        products, first_voice = self._measuring(vectors), 1 + len(self.channels)
        lost = 2 * products[:, 0] + np.square(products[:, 1:first_voice]).sum(1)
        lengths = np.sqrt(np.maximum(self._unit_less_centre - lost, 1e-6))
        along_voices = products[:, first_voice:] / lengths[:, None]
        return _Probes(vectors, lengths, along_voices, self.scales(along_voices))

    def scales(self, along_voices: Floats) -> Floats:
        """Half the inverse deviation of unit vectors' cosines with other people's: a side's share."""
        spreads = self._spreads
        scales: Floats = 0.5 / np.sqrt((np.square(along_voices) * spreads[:-1]).sum(1) + spreads[-1])
        return scales


@kernel
def _pair_products(tests: Floats, rows: Ints, packed: NDArray[np.int8]) -> Floats:
    products = np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        test, values, total = tests[rows[pair]], packed[pair], np.float32(0)
        for i in range(len(test)):
            total += test[i] * np.float32(values[i])
        products[pair] = total
    return products


@kernel
def _adapt(statistics: Floats, means: Floats, precisions: Floats, out: Floats) -> None:
    for row in range(len(statistics)):
        for c in range(len(means)):
            count = statistics[row, c, 0]
            scale = np.float32(1) / np.sqrt(count + RELEVANCE)
            for i in range(means.shape[1]):
                shift = statistics[row, c, 1 + i] - count * means[c, i]
                out[row, c, i] = shift * precisions[c, i] * scale
        flat = out[row].ravel()
        total = np.float32(1e-20)
        for i in range(len(flat)):
            total += flat[i] * flat[i]
        scale = np.float32(1) / np.sqrt(total)
        for i in range(len(flat)):
            flat[i] *= scale
