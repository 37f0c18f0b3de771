"""Follows the voices of a meeting as it happens.

The last few seconds are decoded afresh with every block. Older blocks go into the pool, whose
clustering is kept up to date, so that voices that were confused or split come right.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.meeting.diarization import decoding
from streamid.meeting.diarization.clustering import MOST_VOICES, cluster, nearest, totals
from streamid.meeting.diarization.decoding import DETECTED, NOBODY
from streamid.meeting.diarization.history import NO_PIECE, History
from streamid.meeting.diarization.newcomers import newcomer_odds
from streamid.meeting.diarization.pool import Pool
from streamid.meeting.diarization.priors import Priors
from streamid.meeting.diarization.similarity import CONTEXT, learn_agreement
from streamid.models.segmenter import CHANGE, DELAYS, STEPS_A_BLOCK
from streamid.scoring.statistics import Statistics

WINDOW_BLOCKS = 16
DUE = WINDOW_BLOCKS - DELAYS
"""The block of the window whose labels become final. Its first frame has waited 0.96 s."""
_PIECE_BLOCKS = 8
_SHORTEST_PIECE_BLOCKS = 3  # that the hint of a change may end
_CLEAN_ENOUGH = 0.5  # of a block's weight, for its statistics to count towards a name
_PIECES_A_SPLIT = 3
_LATEST = DUE - 4  # the first block of a voice's latest words


@dataclass(slots=True, eq=False, repr=False)
class Voice:
    pooled: Statistics | None = None
    """The sum of its pieces, once it has been asked for."""
    fresh_pieces: int = 0
    labelled: int = 0
    """The blocks that were given to it for good. Of two voices that are one, the better known stays."""


@dataclass(slots=True, repr=False)
class _Piece:
    owner: int
    total: Floats
    weights: Floats
    blocks: list[int] = field(default_factory=list)
    statistics: Statistics = field(default_factory=Statistics)


class Tracker:
    """Add a block to `history`, then call `hear`."""

    def __init__(
        self, history: History, scales: Doubles, priors: Priors, may_join: Callable[[Voice, Voice], bool]
    ) -> None:
        self.history, self.scales, self.priors, self._may_join = history, scales, priors, may_join
        self.pool = Pool(history.vectors.shape[1], len(scales))
        self.voices: list[Voice] = []
        self.speakers: Ints = np.full((WINDOW_BLOCKS * STEPS_A_BLOCK, 2), NOBODY)
        """For each step of the window, its main and second speaker among `voices`."""
        self.newcomer: int | None = None
        """The block of the window from which a new voice seems to speak, until that is due."""
        self.newcomer_odds = -math.inf
        """The log odds that the block that is due will yet prove to be a newcomer's."""
        self._owners: Ints = np.full(WINDOW_BLOCKS, NOBODY)
        self._statistics = deque(Statistics() for _ in range(WINDOW_BLOCKS))
        self._before: deque[int] = deque(maxlen=int(scales[:, CONTEXT].max()) - 1)
        """The owners of the blocks that a model's statistics may reach back over, out of the window."""
        self._piece: _Piece | None = None
        self._floor = NOBODY
        self._joined: list[tuple[Voice, Voice]] = []
        self._sum_voices()

    def hear(self, statistics: Statistics) -> list[tuple[Voice, Voice]]:
        """Gives the voices that proved to be someone else, each with who that is."""
        self._retire()
        self._statistics.append(statistics)
        vectors, weights, cues = self.history.latest(WINDOW_BLOCKS)
        self.newcomer = None
        if not cues[:, DETECTED].any():
            self.speakers.fill(NOBODY)
        else:
            if not self.voices:
                self._admit(0)
            if (cut := self._decode(vectors, weights, cues)) >= 0 and len(self.voices) < MOST_VOICES:
                if cut <= DUE:
                    self._admit(cut)
                    self._decode(vectors, weights, cues)
                else:
                    self.newcomer = cut
        if (due := self._owners[DUE]) != NOBODY:
            self.voices[due].labelled += 1
        joined, self._joined = self._joined, []
        return joined

    def statistics(self, voice: Voice) -> Statistics:
        """All of a voice's speech."""
        who = self.voices.index(voice)
        if voice.pooled is None:
            voice.pooled = self.pool.total(np.flatnonzero(self.pool.owners == who))
        parts = [voice.pooled, *(self._statistics[block] for block in self._nameable(who))]
        if self._piece and self._piece.owner == who:
            parts.append(self._piece.statistics)
        return Statistics.total(parts)

    def latest_words(self, voice: Voice) -> Statistics:
        """What a voice says within a second of the block that is due."""
        blocks = self._nameable(self.voices.index(voice))
        return Statistics.total(self._statistics[block] for block in blocks if block >= _LATEST)

    def voice_of(self, block: int) -> Voice | None:
        """As it seems by now, for a block by its number."""
        row = block - self.history.first
        if (in_window := row - self.history.end + WINDOW_BLOCKS) >= 0:
            who = self._owners[in_window]
        elif self._piece and block in self._piece.blocks:
            who = self._piece.owner
        else:
            piece = self.history.pieces[row] if row >= 0 else NO_PIECE
            who = NOBODY if piece == NO_PIECE else self.pool.owners[piece]
        return None if who == NOBODY else self.voices[int(who)]

    def whole_pool(self) -> tuple[Pool, History]:
        """Copies, in which the speech that is still in the window has been pooled too."""
        pool, history = self.pool.copy(), self.history.copy()
        vectors, weights, cues = history.latest(WINDOW_BLOCKS)
        sums, sizes = np.zeros_like(self._sums), np.zeros_like(self._sizes)
        clean = decoding.clean_weights(weights, cues)
        decoding.add_blocks(sums, sizes, vectors, clean, self._owners, self.scales)
        if self._piece:
            _put(self._piece, pool, history)
        for who in np.flatnonzero(sizes[:, 0]).tolist():
            blocks = np.flatnonzero(self._owners == who) + history.first + history.end - WINDOW_BLOCKS
            statistics = Statistics.total(self._statistics[block] for block in self._nameable(who))
            _put(_Piece(who, sums[who], sizes[who], blocks.tolist(), statistics), pool, history)
        return pool, history

    def _nameable(self, who: int) -> list[int]:
        _, weights, cues = self.history.latest(WINDOW_BLOCKS)
        clean = decoding.clean_weights(weights, cues)[:, 0] > _CLEAN_ENOUGH * weights[:, 0]
        owners, reach = [*self._before, *self._owners.tolist()], len(self._before)
        return [
            block
            for block in np.flatnonzero(clean & (self._owners == who)).tolist()
            if {who, NOBODY}.issuperset(owners[block : block + reach - 1])
        ]

    def _decode(self, vectors: Floats, weights: Floats, cues: Floats) -> int:
        """Gives the block from which a new voice speaks, or -1."""
        self.speakers, self._owners, odds = _decode_window(
            vectors,
            weights,
            cues,
            self._owners,
            self._sums,
            self._sizes,
            self.scales,
            self._floor,
            self.priors,
        )
        self.newcomer_odds = float(odds[: DUE + 1].max())
        return int(odds.argmax()) if odds.max() > 0 else -1

    def _admit(self, cut: int) -> None:
        self._owners[cut:] = len(self.voices)
        self.voices.append(Voice())
        self._sum_voices()

    def _retire(self) -> None:
        """The block that has left the window goes into a piece."""
        history, owner, statistics = self.history, int(self._owners[0]), self._statistics.popleft()
        row, piece = history.end - WINDOW_BLOCKS - 1, self._piece
        self._owners[:-1], self._owners[-1] = self._owners[1:], NOBODY
        unmixed = {owner, NOBODY}.issuperset(list(self._before)[1:])
        self._before.append(owner)
        if owner == NOBODY:
            if piece and history.first + row - piece.blocks[-1] > _SHORTEST_PIECE_BLOCKS:
                self._close_piece()
            return
        self._floor = owner
        if piece and (piece.owner != owner or _ends(len(piece.blocks), history.cues[row])):
            self._close_piece()
        if (piece := self._piece) is None:
            piece = self._piece = _Piece(
                self._floor, np.zeros_like(self._sums[0]), np.zeros_like(self._sizes[0])
            )
        vectors, weights, cues = history.latest(WINDOW_BLOCKS + 1)
        share = _absorb(
            vectors, weights, cues, self._owners, piece.owner, piece.total, piece.weights,
            self._sums, self._sizes, self.scales,
        )  # fmt: skip
        piece.blocks.append(history.first + row)
        if unmixed and share > _CLEAN_ENOUGH:
            piece.statistics.add(statistics)

    def _close_piece(self) -> None:
        piece, pool, self._piece = self._piece, self.pool, None
        assert piece is not None
        if pool.full:
            rows = np.append(pool.compact(self.scales, self.priors), NO_PIECE)
            self.history.pieces[:] = rows[self.history.pieces]
        _put(piece, pool, self.history)
        voice = self.voices[piece.owner]
        if voice.pooled is not None:
            voice.pooled.add(piece.statistics)
        voice.fresh_pieces += 1
        if voice.fresh_pieces >= _PIECES_A_SPLIT:
            voice.fresh_pieces = 0
            self._split(piece.owner)
        self._sum_voices()
        self._join_alike()

    def _split(self, who: int) -> None:
        """Pieces move to the voice that suits them, and a voice that is two people becomes two."""
        pool, before = self.pool, self.pool.owners
        owners = nearest(pool.sums, pool.weights, before, len(self.voices), self.scales)
        rows = np.flatnonzero(owners == who)
        sums, weights = pool.sums[rows], pool.weights[rows]
        parts = cluster(sums, weights, self.scales, self.priors, caution=self.priors.hysteresis)
        if parts.any() and len(self.voices) < MOST_VOICES:
            owners[rows[parts == np.bincount(parts, weights[:, 0]).argsort()[-2]]] = len(self.voices)
            self.voices.append(Voice())
        for changed in {*before[owners != before].tolist(), *owners[owners != before].tolist()}:
            self.voices[changed].pooled = None
        pool.owners = owners

    def _join_alike(self) -> None:
        sums, sizes = self._sums.copy(), self._sizes.copy()
        vectors, weights, cues = self.history.latest(WINDOW_BLOCKS)
        clean = decoding.clean_weights(weights, cues)
        decoding.add_blocks(sums, sizes, vectors, clean, self._owners, self.scales)
        same = cluster(sums, sizes, self.scales, self.priors, caution=-self.priors.hysteresis)
        for group in np.flatnonzero(np.bincount(same) > 1):
            *others, kept = sorted(
                np.flatnonzero(same == group).tolist(), key=lambda who: self.voices[who].labelled
            )
            for gone in others:
                if self._may_join(self.voices[gone], self.voices[kept]):
                    return self._join(gone, kept)
        return None

    def _join(self, gone: int, kept: int) -> None:
        self._joined.append((self.voices[gone], self.voices[kept]))
        self.voices[kept].pooled = None
        self.voices[kept].labelled += self.voices[gone].labelled
        places = np.append(np.arange(len(self.voices)), NOBODY)
        places[gone] = kept
        places -= places > gone
        del self.voices[gone]
        self.pool.owners, self._owners = places[self.pool.owners], places[self._owners]
        self._before.extend([int(places[self._before.popleft()]) for _ in range(len(self._before))])
        self._floor = int(places[self._floor])
        self._sum_voices()

    def _sum_voices(self) -> None:
        """Of all the speech that has left the window."""
        self._sums = totals(self.pool.sums, self.pool.owners, len(self.voices))
        self._sizes = totals(self.pool.weights, self.pool.owners, len(self.voices))
        if self._piece:
            self._sums[self._piece.owner] += self._piece.total
            self._sizes[self._piece.owner] += self._piece.weights


def _ends(blocks: int, cues: Floats) -> bool:
    """Whether a piece of so many blocks ends before the block with these cues."""
    return blocks >= _PIECE_BLOCKS or (
        blocks >= _SHORTEST_PIECE_BLOCKS and float(cues[:, CHANGE].max()) > 0.3
    )


def _put(piece: _Piece, pool: Pool, history: History) -> None:
    history.pieces[np.array(piece.blocks) - history.first] = len(pool.owners)
    pool.add(piece.total, piece.weights, piece.owner, Statistics.total([piece.statistics]))


@kernel
def _absorb(
    vectors: Floats, weights: Floats, cues: Floats, later_owners: Ints, owner: int, total: Floats,
    size: Floats, sums: Floats, sizes: Floats, scales: Doubles,
) -> float:  # fmt: skip
    """Add the first block to a piece and to its voice. Gives the share of it that is clean."""
    clean, first = decoding.clean_weights(weights, cues), np.full(1, owner)
    decoding.add_blocks(sums, sizes, vectors, clean, first, scales)
    decoding.add_blocks(total.reshape(1, -1), size.reshape(1, -1), vectors, clean, first - owner, scales)
    for part, scale in enumerate(scales):
        apart = int(scale[CONTEXT]) + 2  # neighbours share sounds as well as a speaker
        if (later_owners[:apart] == owner).all():
            learn_agreement(scale, vectors[0], vectors[apart], clean[0, part] * clean[apart, part])
    return float(clean[0, 0] / max(weights[0, 0], 1e-6))


@kernel
def _decode_window(
    vectors: Floats, weights: Floats, cues: Floats, owners: Ints, pooled: Floats, pooled_sizes: Floats,
    scales: Doubles, floor: int, priors: Priors,
) -> tuple[Ints, Ints, Doubles]:  # fmt: skip
    """Who speaks at each step, who owns each block, and the odds of a newcomer from there."""
    clean, sums, sizes = decoding.clean_weights(weights, cues), pooled.copy(), pooled_sizes.copy()
    decoding.add_blocks(sums, sizes, vectors, clean, owners, scales)
    close = decoding.closeness(vectors, clean, owners, sums, sizes, scales, priors.shrinkage)
    path = decoding.main_path(close, weights, cues, scales, floor, priors)
    speakers = decoding.speakers(path, close, weights, cues, sums, sizes, scales, priors)
    owners, sums, sizes = decoding.block_owners(path, cues, clean), pooled.copy(), pooled_sizes.copy()
    decoding.add_blocks(sums, sizes, vectors, clean, owners, scales)
    return speakers, owners, newcomer_odds(vectors, clean, cues, owners, sums, sizes, scales, priors)
