"""Hidden Markov models: states that are mixtures of Gaussians, and paths through graphs of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Arrays, Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.mixture import Mixture

_NEGLIGIBLE = 30.0  # nats under the likelier of two paths


class States:
    """Immutable. `weights` is [states, components]; the others add an axis of features."""

    PARTS = ("weights", "means", "variances")

    def __init__(self, weights: Floats, means: Floats, variances: Floats) -> None:
        self.weights, self.means, self.variances = weights, means, variances
        size = means.shape[2]
        self._every = Mixture(weights.ravel(), means.reshape(-1, size), variances.reshape(-1, size))
        self.statistics_shape = (*weights.shape, 1 + size)

    @classmethod
    def of(cls, arrays: Arrays) -> States:
        return cls(*(arrays[part] for part in cls.PARTS))

    def arrays(self) -> dict[str, Floats]:
        return {part: getattr(self, part) for part in self.PARTS}

    def select(self, states: Ints) -> States:
        return States(self.weights[states], self.means[states], self.variances[states])

    def log_likelihoods(self, frames: Floats) -> Floats:
        """[frames, states]"""
        return _log_sums(self._log_densities(frames))

    def statistics(self, frames: Floats, states: Ints) -> Floats:
        """Of frames aligned to these states: each component's occupancy, then its sum of frames."""
        own = self._log_densities(frames)[np.arange(len(frames)), states]
        shares = np.exp(own - own.max(1, keepdims=True))
        shares /= shares.sum(1, keepdims=True)
        values = np.hstack([np.ones((len(frames), 1), np.float32), frames])
        sums = np.zeros(self.statistics_shape, np.float32)
        np.add.at(sums, states, shares[:, :, None] * values[:, None])
        return sums

    def shifts(self, statistics: Floats, relevance: float) -> Floats:
        """How far MAP adaptation moves each mean. Leading axes are kept."""
        counts = statistics[..., :1]
        shifts: Floats = (statistics[..., 1:] - counts * self.means) / (counts + np.float32(relevance))
        return shifts

    def _log_densities(self, frames: Floats) -> Floats:
        densities = np.ascontiguousarray(self._every.log_densities(frames))
        return densities.reshape(len(frames), *self.weights.shape)


class Graph(NamedTuple):
    """Each node emits from one state. A path takes one edge a frame."""

    states: Ints
    sources: Ints
    targets: Ints
    costs: Doubles
    """Of each edge, in nats."""
    start_costs: Doubles
    """Of each node; infinite where a path cannot start."""
    ends: Ints


def connect(
    chains: Sequence[Ints], links: Sequence[tuple[int, int]], first: Sequence[int], last: Sequence[int],
    entry_costs: Sequence[float] | None = None,
) -> Graph:  # fmt: skip
    """Left-to-right chains of states. A link leads from one chain's end to another's start."""
    entry = np.zeros(len(chains)) if entry_costs is None else np.array(entry_costs, float)
    lengths = np.array([len(chain) for chain in chains])
    tails = lengths.cumsum() - 1
    heads, nodes = tails - lengths + 1, np.arange(lengths.sum())
    inner = np.delete(nodes, tails)
    before, after = np.array(links, np.int64).reshape(-1, 2).T
    start_costs = np.full(len(nodes), math.inf)
    start_costs[heads[list(first)]] = entry[list(first)]
    return Graph(
        np.concatenate(chains),
        np.concatenate([nodes, inner, tails[before]]),
        np.concatenate([nodes, inner + 1, heads[after]]),
        np.concatenate([np.zeros(len(nodes) + len(inner)), entry[after]]),
        start_costs,
        tails[list(last)],
    )


def viterbi(log_likelihoods: Floats, graph: Graph) -> Ints | None:
    """The node of each frame on the best path. None if the frames are too few for any."""
    path = np.empty(len(log_likelihoods), np.int64)
    return path if len(path) and _viterbi(log_likelihoods, *graph, path) > -math.inf else None


def forward(log_likelihoods: Floats, graph: Graph) -> float:
    """The log of the likelihood summed over all paths."""
    return _forward(log_likelihoods, *graph) if len(log_likelihoods) else -math.inf


@kernel
def _log_sums(densities: Floats) -> Floats:
    sums = np.empty(densities.shape[:2], np.float32)
    for t in range(len(densities)):
        for state in range(densities.shape[1]):
            own = densities[t, state]
            highest, total = own.max(), np.float32(0)
            for density in own:
                total += np.exp(density - highest)
            sums[t, state] = highest + np.log(total)
    return sums


@kernel
def _viterbi(
    emitted: Floats, states: Ints, sources: Ints, targets: Ints, costs: Doubles, start_costs: Doubles,
    ends: Ints, path: Ints,
) -> float:  # fmt: skip
    came_from = np.zeros((len(emitted), len(states)), np.int32)
    now = -start_costs
    for t in range(len(emitted)):
        if t:
            before = now.copy()
            now[:] = -np.inf
            for edge in range(len(sources)):
                score = before[sources[edge]] - costs[edge]
                if score > now[targets[edge]]:
                    now[targets[edge]], came_from[t, targets[edge]] = score, sources[edge]
        for node in range(len(states)):
            now[node] += emitted[t, states[node]]
    path[-1] = ends[now[ends].argmax()]
    for t in range(len(emitted) - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return float(now[path[-1]])


@kernel
def _forward(
    emitted: Floats, states: Ints, sources: Ints, targets: Ints, costs: Doubles, start_costs: Doubles,
    ends: Ints,
) -> float:  # fmt: skip
    now = -start_costs
    for t in range(len(emitted)):
        if t:
            before = now.copy()
            now[:] = -np.inf
            for edge in range(len(sources)):
                now[targets[edge]] = _log_add(now[targets[edge]], before[sources[edge]] - costs[edge])
        for node in range(len(states)):
            now[node] += emitted[t, states[node]]
    total = -np.inf
    for end in ends:
        total = _log_add(total, now[end])
    return total


@kernel
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - _NEGLIGIBLE else high
