"""Measures each model's `Traits`: `python -m benchmarks.meeting_traits FOLDER`.

FOLDER holds meetings of people whom the models were not trained on, each beside its RTTM file.
Each person must be from one recording session, or `drift` comes out far too high.
This is for models whose statistics cover one block.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from streamid import Recognizer
from streamid.compute.arrays import Floats, unit_rows
from streamid.evaluation.diarization import Span
from streamid.evaluation.references import find_meetings
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.meeting.similarity import Similarity
from streamid.meeting.tracker import PAIRS_APART
from streamid.tasks.task import Block, Steps, Task

_STRETCH_BLOCKS = 5  # about what a change is decided on
_FEWEST_BLOCKS = 12  # to stand for a voice


class Turns(Task):
    """The directions of the blocks that hold one person's speech and nothing else, by turn."""

    def __init__(self, similarity: Similarity, reference: list[Span]) -> None:
        self._similarity, self._reference = similarity, reference
        self.embeddings: dict[Span, list[list[Floats]]] = defaultdict(list)

    def hear(self, block: Block) -> Steps:
        turns = [t for t in self._reference if t.start < block.end and t.end > block.start - BLOCK_SECONDS]
        if len(turns) == 1 and block.speech.all():
            self.embeddings[turns[0]].append(
                list(map(unit_rows, self._similarity.embedding(block.statistics)))
            )
        yield from ()
        return []


def measure(meetings: list[dict[Span, Floats]]) -> str:
    turns = [blocks for meeting in meetings for blocks in meeting.values()]
    pairs = [np.vecdot(blocks[apart:], blocks[:-apart]) for blocks in turns for apart in PAIRS_APART]
    agreement = np.concatenate(pairs).mean()
    own, nearest = (np.array(rows).T for rows in zip(*cosines(meetings, agreement), strict=True))
    selves, strangers = (seen.sum() / best.sum() for seen, best in (own, nearest))
    errors = [
        np.arctanh(seen) - np.arctanh(best * expected)
        for (seen, best), expected in ((own, selves), (nearest, strangers))
    ]
    sharpness = 1 / np.var(errors)
    return f"{agreement=:.3f}, {strangers=:.2f}, drift={1 - selves:.3f}, {sharpness=:.0f}"


def cosines(meetings: list[dict[Span, Floats]], agreement: float) -> list[list[tuple[float, float]]]:
    """Each stretch with its speaker's other turns and with the nearest other person.

    Beside each cosine is the one that noise alone would leave.
    """

    def compare(one: Floats, other: Floats) -> tuple[float, float]:
        purities = [(len(part) / (len(part) + 1 / agreement - 1)) ** 0.5 for part in (one, other)]
        return float(unit_rows(one.sum(0)) @ unit_rows(other.sum(0))), purities[0] * purities[1]

    rows = []
    for meeting in meetings:
        for turn, blocks in meeting.items():
            heard = defaultdict(list)
            for other in meeting.keys() - {turn}:
                heard[other.speaker].extend(meeting[other])
            voices = {name: np.array(own) for name, own in heard.items() if len(own) >= _FEWEST_BLOCKS}
            if (voice := voices.pop(turn.speaker, None)) is None or not voices:
                continue
            similar = max(voices.values(), key=lambda other: compare(voice, other))
            for end in range(_STRETCH_BLOCKS, len(blocks) + 1, _STRETCH_BLOCKS):
                rows.append([compare(blocks[end - _STRETCH_BLOCKS : end], v) for v in (voice, similar)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--config", default="default")
    options = parser.parse_args()

    meetings = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Recognizer(Path(folder, "store.db"), options.config) as recognizer,
    ):
        similarity = Similarity(recognizer.pipeline.ensemble)
        for path, meeting in find_meetings(options.folder, None, print).items():
            if meeting:
                list(recognizer.play(path, task := Turns(similarity, meeting.turns)))
                meetings.append(task.embeddings)
    for part, kind in enumerate(m.score_key for m in recognizer.pipeline.ensemble.models if m.traits):
        own = [{turn: np.array([b[part] for b in blocks]) for turn, blocks in m.items()} for m in meetings]
        print(f"{kind}: {measure(own)}")


if __name__ == "__main__":
    main()
