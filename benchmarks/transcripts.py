"""Time and memory to read a long transcript and write it under names: `python -m benchmarks.transcripts`."""

import argparse
import json
import random
import time
import tracemalloc
from collections import deque
from itertools import pairwise

from streamid import Turn
from streamid.transcripts import file_lines, read_transcript

_WORD_SECONDS = 0.4
_WORDS_A_SEGMENT = 12


def meeting(hours: float) -> tuple[bytes, list[Turn]]:
    """Whisper's JSON with word times, and the overlapping turns of eight people."""
    draw, seconds = random.Random(0), 3600 * hours
    words = [
        {"word": draw.choice([" so", " agreed.", " delivery"]), "start": at, "end": at + _WORD_SECONDS}
        for at in (round(n * _WORD_SECONDS, 2) for n in range(int(seconds / _WORD_SECONDS)))
    ]
    segments = [
        {
            "start": own[0]["start"],
            "end": own[-1]["end"],
            "text": "".join(w["word"] for w in own),
            "words": own,
        }
        for own in (words[n : n + _WORDS_A_SEGMENT] for n in range(0, len(words), _WORDS_A_SEGMENT))
    ]
    changes = sorted(draw.uniform(0, seconds) for _ in range(int(seconds / 4)))
    turns = [Turn(0, a, b + 0.3, draw.choice("ABCDEFGH"), False, True) for a, b in pairwise(changes)]
    return json.dumps({"segments": segments}).encode(), turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--format", default="jsonl")
    options = parser.parse_args()
    for hours in options.hours:
        data, turns = meeting(hours)
        began = time.process_time()
        deque(file_lines(options.format, turns, read_transcript(data)), 0)
        seconds = time.process_time() - began
        tracemalloc.start()  # slows the work, so it is done again
        deque(file_lines(options.format, turns, read_transcript(data)), 0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{hours:g} h: {seconds:.2f} s of one core, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
