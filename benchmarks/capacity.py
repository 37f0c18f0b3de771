"""Streams a core on real speech, beside another checkout's default model in the same run.

    python -m benchmarks.capacity ENROL RECORDINGS [--model campplus] [--baseline CHECKOUT]

ENROL is `<name>/<audio files>`. Each stream is one of RECORDINGS, in 20 ms chunks. Times are CPU seconds,
all threads together. The sides take turns, so that a machine's changing speed is shared between them.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from streamid import AudioFormat, Engine, Identify, Recognizer, load_config
from streamid.audio import files


async def time_engine(recognizer, streams, rate=16_000):
    """CPU seconds to identify these streams of 16-bit audio."""
    chunk = 2 * rate // 50
    async with Engine(recognizer) as engine:
        opened = [await engine.open(Identify(), AudioFormat(rate)) for _ in streams]

        async def count(stream):
            return sum([1 async for _ in stream])

        began = time.process_time()
        readers = asyncio.gather(*map(count, opened))
        for start in range(0, len(streams[0]), chunk):
            for stream, audio in zip(opened, streams, strict=True):
                await stream.send(audio[start : start + chunk])
            await asyncio.sleep(0)
        for stream in opened:
            stream.finish()
        assert min(await readers) > 0
        return time.process_time() - began


def streams_of(options):
    paths, length = files.find(options.recordings), options.seconds * options.rate
    chosen = [paths[number * len(paths) // options.streams] for number in range(options.streams)]
    voices = np.stack([np.resize(files.read(path, options.rate), length) for path in chosen])
    if turn := options.turn_seconds * options.rate:
        for start in range(0, length, turn):
            voices[:, start : start + turn] = np.roll(voices[:, start : start + turn], start // turn, axis=0)
    return [(voice.clip(-1, 1) * 32767).astype("<i2").tobytes() for voice in voices]


def measure(options):
    """Prints the speed, in times real time, for each line of input."""
    config = load_config(recognition={"pretrained": options.model} if options.model else {})
    streams, is_new = streams_of(options), not Path(options.store).exists()
    with Recognizer(options.store, config) as recognizer:
        for name, paths in files.find_by_speaker(options.enrol).items() if is_new else ():
            recognizer.enroll(name, paths)
        for _ in sys.stdin:
            seconds = asyncio.run(time_engine(recognizer, streams, options.rate))
            print(options.streams * options.seconds / seconds, flush=True)


def start_side(options, checkout, model, store):
    command = [sys.executable, __file__, options.enrol, options.recordings, "--store", store]
    for name in ("streams", "seconds", "rate", "turn_seconds"):
        command += [f"--{name.replace('_', '-')}", getattr(options, name)]
    return subprocess.Popen(
        [*map(str, command), *(["--model", model] if model else [])],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        env=os.environ | {"PYTHONPATH": str(checkout), "PYTHONSAFEPATH": "1"},
    )  # fmt: skip


def compare(options, folder):
    here = Path(__file__).parent.parent
    wanted = {"baseline": (options.baseline, None)} if options.baseline else {}
    wanted |= {"default": (here, None)} | ({"pretrained": (here, options.model)} if options.model else {})
    sides = {name: start_side(options, *side, folder / f"{name}.db") for name, side in wanted.items()}
    speeds = {name: [] for name in sides}
    for _ in range(options.rounds):
        for name, side in sides.items():
            print(file=side.stdin, flush=True)
            speeds[name].append(float(side.stdout.readline()))
    for name, side in sides.items():
        side.communicate()
        ratios = np.sort(np.divide(speeds[name], next(iter(speeds.values())))).round(2).tolist()
        print(
            json.dumps(
                {"side": name, "streams_a_core": round(statistics.median(speeds[name])), "ratios": ratios}
            )
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("enrol", type=Path)
    add("recordings", type=Path)
    add("--model", help="also measure this pretrained model")
    add("--baseline", type=Path, metavar="CHECKOUT")
    add("--streams", type=int, default=64)
    add("--seconds", type=int, default=60)
    add("--rate", type=int, default=16_000)
    add("--turn-seconds", type=int, default=0, help="change each stream's voice this often")
    add("--rounds", type=int, default=3)
    add("--keep", type=Path, metavar="FOLDER", help="keep the stores here, for the next run")
    add("--store", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.store:
        measure(options)
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(options, options.keep or Path(folder))


if __name__ == "__main__":
    main()
