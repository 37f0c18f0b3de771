"""How many real-time Twilio calls some cores hold: `python -m benchmarks.calls ENROL CALLS`. Linux only.

The server gets a worker for each of its cores. A load is held if every call is answered, no audio is
dropped and 99% of events come within 250 ms. The replayer gets the cores that are left. With --share it
runs on the server's own: fewer calls are held, but on a small machine one core and all are charged alike.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.serving import cpu_seconds, fetch, process_total, receiving_webhooks, server
from benchmarks.voices import enroll_synthetic
from streamid import Recognizer
from streamid.audio import files

Figures = dict[str, Any]

_MOST_DELAY_MS = 250
_OFF_BEAT_SECONDS = 0.003  # so that calls' packets do not coincide
_FIRST_CALLS_A_CORE = 250
_STEP = 1.3
_PRECISION = 1.04


def enroll(store: Path | str, folder: Path, count: int, preset: str) -> None:
    """Synthetic voices make up the number."""
    people = list(files.find_by_speaker(folder).items())[:count]
    with Recognizer(store, preset) as recognizer:
        for name, paths in people:
            recognizer.enroll(name, paths)
        enroll_synthetic(recognizer, count - len(people))


def load(port: int, recordings: list[Path], calls: int, seconds: float, cores: str, ramp: float) -> Figures:
    def spent() -> tuple[float, float]:
        return cpu_seconds(port), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = ["taskset", "-c", cores, sys.executable, "-m", "clients.replay", *recordings, "--quiet"]
    command += [
        "--url",
        f"ws://127.0.0.1:{port}",
        "--calls",
        calls,
        "--seconds",
        seconds,
        "--ramp",
        ramp + _OFF_BEAT_SECONDS,
    ]
    before = spent()
    replayed = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, timeout=2 * seconds + ramp + 180
    )
    figures: Figures = json.loads(replayed.stdout)
    for who, earlier, now in zip(("server", "replayer"), before, spent(), strict=True):
        figures[f"{who}_cpu_ms_a_call_second"] = round(1000 * (now - earlier) / figures["audio_seconds"], 2)
    figures["server_mb"] = round(process_total(port, "resident_memory_bytes") / 1e6)
    on_time = figures["delay_ms"].get("p99", _MOST_DELAY_MS + 1) <= _MOST_DELAY_MS
    figures["held"] = on_time and not figures["faults"] and not figures["dropped_seconds"]
    return figures


def with_uploads(port: int, path: Path, run: Callable[[], Figures]) -> Figures:
    body, count = path.read_bytes(), 0
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        while not running.done():
            fetch(f"http://127.0.0.1:{port}/v1/identify", body).close()
            count += 1
    return running.result() | {"uploads": count}


def most_held(attempt: Callable[[int], Figures], calls: int) -> Figures | None:
    """Steps up or down from `calls`, then halves the gap between what is held and what is not."""
    best, too_many = None, None
    while calls:
        if (figures := attempt(calls))["held"]:
            best = figures
        else:
            too_many = calls
        if best is None or too_many is None:
            calls = int(calls * _STEP if best else calls / _STEP**2)
        elif too_many > max(_PRECISION * best["calls"], best["calls"] + 1):
            calls = (best["calls"] + too_many) // 2
        else:
            break
    return best


def compare(best: dict[int, Figures]) -> None:
    """The servers' CPU time tells what their cores could carry without the replayer, if none went idle."""
    first = next(iter(best))
    by_cpu = {cores: 1000 * cores / figures["server_cpu_ms_a_call_second"] for cores, figures in best.items()}
    for cores, figures in best.items():
        summary = {
            "cores": cores,
            "most_held": figures["calls"],
            "ratio": round(figures["calls"] / best[first]["calls"], 2),
            "calls_by_server_cpu": round(by_cpu[cores]),
            "ratio_by_server_cpu": round(by_cpu[cores] / by_cpu[first], 2),
        }
        print(json.dumps(summary))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("enrol", type=Path, help="<name>/<audio files>")
    add("recordings", type=Path, help="a folder of recordings to play as calls")
    add("--cores", type=int, nargs="+", default=[1], help="the server's; each number is measured in turn")
    add("--share", action="store_true", help="run the replayer on the server's cores")
    add("--calls", type=int, nargs="+", help="for each core; by default, search for the most that is held")
    add("--seconds", type=float, default=30)
    add("--speakers", type=int, default=100)
    add("--ramp", type=float, default=5, help="seconds over which the calls start")
    add("--preset", default="default")
    add("--model", help="a pretrained model")
    add("--store", metavar="URL", help="a scratch PostgreSQL database to enrol into and serve from")
    add("--refuse", action="store_true", help="keep the default limits, which refuse calls")
    add("--webhook", action="store_true", help="also deliver every decision to a local receiver")
    add("--upload", type=Path, metavar="FILE", help="also have this recording identified, over and over")
    options = parser.parse_args()
    if max(options.cores) + (not options.share) > len(os.sched_getaffinity(0)):
        parser.error("too few cores: the replayer needs one more than the server, or --share")
    return options


def main() -> None:
    options = parse()
    os.environ.pop("STREAMID_TOKEN", None)
    available = list(map(str, sorted(os.sched_getaffinity(0))))
    recordings = files.find(options.recordings)
    limits = "" if options.refuse else "max_calls = 5000\nmax_lag_seconds = 1000"

    def attempt(cores: int, calls: int) -> Figures:
        own, rest = ",".join(available[:cores]), ",".join(available[cores:])
        with server(store, options.preset, own, limits, cores, options.model) as port:
            run = partial(
                load, port, recordings, calls, options.seconds, own if options.share else rest, options.ramp
            )
            figures = with_uploads(port, options.upload, run) if options.upload else run()
        print(json.dumps({"cores": cores} | figures), flush=True)
        return figures

    best = {}
    with tempfile.TemporaryDirectory() as folder, receiving_webhooks() as webhook:
        limits += webhook if options.webhook else ""
        store = options.store or Path(folder, "speakers.db")
        enroll(store, options.enrol, options.speakers, options.preset)
        for cores in options.cores:
            for calls in options.calls or ():
                attempt(cores, cores * calls)
            if not options.calls and (
                held := most_held(partial(attempt, cores), cores * _FIRST_CALLS_A_CORE)
            ):
                best[cores] = held
    if best:
        compare(best)


if __name__ == "__main__":
    main()
