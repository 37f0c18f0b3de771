"""Ten thousand people: a stream's cost, the shortlist against scoring everyone, start-up and memory.

    python -m benchmarks.crowd SETS SPEECH STORE

SETS has enrol-wide, enrol-phone, calls-wide and calls-phone. Half of its speakers are enrolled, and
the rest are strangers. SPEECH, at several speeds, fills STORE with other people; it is kept for the
next run. Linux only.
"""

import argparse
import asyncio
import itertools
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from benchmarks.capacity import time_engine
from benchmarks.serving import fetch
from benchmarks.voices import RATE, recorded_audio
from streamid import Identify, Recognizer
from streamid.audio.clips import Clip
from streamid.engine.voices import Voices
from streamid.scoring import gallery
from streamid.store.records import Person
from streamid.training.channels import sped_up
from streamid.training.corpus import find_voices

PORT = 8791


def others(recognizer, speech):
    """Profiles only, and without enrolment's checks: many of these voices are short."""
    voices = Voices(recognizer.pipeline, recognizer.store.database)
    for voice in find_voices(speech):
        audio = voice.read()[: 6 * RATE]
        for speed in (1, 0.88, 1.13, 0.94):
            clip = Clip.at_full_scale(sped_up(audio, speed), RATE)
            if (heard := voices.listen(clip)).seconds > 1:
                yield Person(f"{voice.name} {speed}", [voices.recording(clip, heard, keep_audio=False)])


def fill(recognizer, sets, speech, people):
    if not recognizer.store.speakers(limit=1):
        known = sorted((sets / "enrol-wide").iterdir())[::2]
        crowd = itertools.islice(others(recognizer, speech), people - len(known))
        recognizer.store.merge(crowd, replace=False)
        # One person known only from calls has wide-band streams analysed twice, in a store of any size.
        recognizer.enroll(known[0].name, sets / "enrol-phone" / known[0].name / "a.wav")
        for folder in known[1:]:
            recognizer.enroll(folder.name, folder / "a.wav")
    recognizer.refresh()


def stream_speeds(recognizer, sets):
    for folder in ("calls-wide", "calls-phone"):
        streams = recorded_audio(sets / folder, 200, 12)
        yield f"{folder} {200 * 12 / asyncio.run(time_engine(recognizer, streams)):.0f} x real time"


def decisions(store, calls):
    with Recognizer(store) as recognizer:
        recognizer.refresh()
        return [
            (
                [(event.status, event.speaker) for event in recognizer.play(path, Identify())],
                recognizer.identify(path).speaker,
            )
            for path in calls
        ]


def compare(store, calls, enrolled):
    short = decisions(store, calls)
    with patch.object(gallery, "LARGEST_EXHAUSTIVE", sys.maxsize):
        full = decisions(store, calls[::5])
    pairs = list(zip(short[::5], full, strict=True))
    same = Counter(a == b for (ours, _), (theirs, _) in pairs for a, b in zip(ours, theirs, strict=True))
    files = sum(ours == theirs for (_, ours), (_, theirs) in pairs)
    events = f"{same[True] / same.total():.2%} of {same.total()} events"
    print(f"  the same as scoring everyone: {events}, {files} of {len(pairs)} files")
    speakers = [path.stem.split("_")[0] for path in calls]
    known = [named == who for who, (_, named) in zip(speakers, short, strict=True) if who in enrolled]
    strangers = [result for who, result in zip(speakers, short, strict=True) if who not in enrolled]
    by_file = sum(named is not None for _, named in strangers)
    ever = sum(any(name for _, name in events) for events, _ in strangers)
    print(f"  named rightly: {sum(known)} of {len(known)} files")
    print(f"  strangers named: {by_file} of {len(strangers)} files, and {ever} at any time in the stream")


def start_server(store):
    command = [sys.executable, "-m", "streamid", "serve", "--store", store, "--port", str(PORT)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and time.perf_counter() - began < 60:
                with suppress(OSError), fetch(f"http://127.0.0.1:{PORT}/healthz"):
                    peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                    return f"ready in {time.perf_counter() - began:.1f} s, at most {int(peak) >> 10} MB"
                time.sleep(0.02)
            return "did not start"
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("sets", "speech", "store"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--timing-only", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for store, people in ((Path(folder, "few.db"), 100), (args.store, args.people)):
            with Recognizer(store) as recognizer:
                fill(recognizer, args.sets, args.speech, people)
                enrolled = recognizer.gallery.positions
                print(
                    f"{len(enrolled)} people: {', '.join(stream_speeds(recognizer, args.sets))}", flush=True
                )
            print(f"  server {start_server(store)}", flush=True)
    for calls in () if args.timing_only else ("calls-wide", "calls-phone"):
        print(calls)
        compare(args.store, sorted((args.sets / calls).iterdir()), enrolled)


if __name__ == "__main__":
    main()
