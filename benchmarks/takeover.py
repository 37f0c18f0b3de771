"""How often an accept is revoked, rightly and wrongly: `python -m benchmarks.takeover ENROL CALLS`.

ENROL is `<name>/<audio files>`; CALLS holds `<name>_<anything>` recordings. A genuine call is one
recording, or all of one person's joined. A takeover is one recording, and then another person's call.
A late claim names the first speaker when the second has had the telephone for a few seconds.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from streamid import AudioFormat, Recognizer
from streamid.audio import files
from streamid.tasks.call import Call

RATE = 8000


def decided(recognizer, samples, claim, at=0.0):
    """The time of each final decision."""
    task = Call()
    task.claim(claim, at=at)
    events = recognizer.stream(task, AudioFormat(RATE, "f32le")).play([samples])
    return {event.decision: event.time for event in events if event.type == "verification" and event.final}


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)}"


def measure(recognizer, calls):
    single, genuine, delays, late = [], [], [], defaultdict(list)
    names = list(calls)
    for name, other in zip(names, np.roll(names, 1), strict=True):
        outcomes = [decided(recognizer, samples, name) for samples in calls[name]]
        single += ["revoked" in outcome for outcome in outcomes if "accept" in outcome]
        if "accept" in (outcome := decided(recognizer, np.concatenate(calls[name]), name)):
            genuine.append("revoked" in outcome)
        first, second = calls[name][0], np.concatenate(calls[other])[: 30 * RATE]
        both, change = np.concatenate([first, second]), len(first) / RATE
        if (outcome := decided(recognizer, both, name)).get("accept", np.inf) <= change:
            delays.append(outcome.get("revoked", np.inf) - change)
            for seconds in (0, 2, 4):
                heard = both[: len(first) + seconds * RATE]
                late[seconds].append("accept" in decided(recognizer, heard, name, at=change + seconds + 1))
    return {
        "genuine_revoked": share(single),
        "joined_seconds": round(np.mean([sum(map(len, own)) for own in calls.values()]) / RATE),
        "joined_revoked": share(genuine),
        "takeovers_revoked_in_30_s": share(np.isfinite(delays)),
        "median_seconds_to_revoke": round(float(np.median(delays)), 1),
        "late_claims_accepted": {f"after {seconds} s": share(own) for seconds, own in late.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("enrol", type=Path)
    parser.add_argument("calls", type=Path)
    parser.add_argument("--config", default="default")
    options = parser.parse_args()
    calls = defaultdict(list)
    for path in files.find(options.calls):
        calls[path.stem.rpartition("_")[0]].append(files.read(path, RATE))
    with (
        tempfile.TemporaryDirectory() as folder,
        Recognizer(Path(folder, "s.db"), options.config) as recognizer,
    ):
        for name, paths in files.find_by_speaker(options.enrol).items():
            recognizer.enroll(name, paths)
        print(json.dumps(measure(recognizer, calls)))


if __name__ == "__main__":
    main()
