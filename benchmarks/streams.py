"""Names in long streams and after a change of speaker: `python -m benchmarks.streams SPEECH`.

SPEECH is a `<name>/<session>` tree with a minute or so in each session. Everyone is enrolled on 24 s of
their first session. Each stream is judged among several random sets of candidates.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from streamid import AudioFormat, Identify, Recognizer, load_config
from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.engine.stream import Stream
from streamid.tasks.identify import IdentifyWhole
from streamid.tasks.task import Task, Together
from streamid.training.channels import Channels, at_level, coloured
from streamid.training.hearing import hear, through_microphone, through_room

RATE = 16_000
FORMAT = AudioFormat(RATE, "f32le")
CANDIDATES = (1, 5, 20, 20)
TURN = 15 * RATE


class Apart(Task):
    """Several tasks on one stream, scored in one batch, each with its own events."""

    def __init__(self, tasks):
        self.tasks, self.events = tasks, [[] for _ in tasks]

    @property
    def is_settled(self):
        return all(task.is_settled for task in self.tasks)

    @property
    def patience(self):
        return min(task.patience for task in self.tasks)

    def start(self, gallery, config):
        for task in self.tasks:
            task.start(gallery, config)

    def hear(self, block):
        running = [(task.hear(block), own, None) for task, own in zip(self.tasks, self.events, strict=True)]
        while running:
            waiting = []
            for steps, own, answer in running:
                try:
                    waiting.append((steps, own, steps.send(answer)))
                except StopIteration as end:
                    own += [event for event in end.value if event.scores]
            scores = iter((yield [voice for *_, asked in waiting for voice in asked]) if waiting else ())
            running = [(steps, own, [next(scores) for _ in asked]) for steps, own, asked in waiting]
        return []


def play(recognizer, gallery, audio, candidate_sets):
    """The events for each set of candidates."""
    task = Apart(list(map(Identify, candidate_sets)))
    task.start(gallery, recognizer.config)
    Stream(recognizer.pipeline, task, FORMAT, lambda: gallery).play([audio.astype(np.float32)])
    return task.events


def first(events, wanted):
    return next((event.time for event in events if wanted(event)), np.inf)


def long_speech(sessions, seconds, rng):
    """The sessions; then again and again, each time through another microphone or room."""
    parts = [at_level(session, -26) for session in sessions]
    while sum(map(len, parts)) < seconds * RATE:
        way = (through_microphone, through_room)[rng.integers(2)]
        parts.append(at_level(way(sessions[len(parts) % len(sessions)], Channels([], []), rng)[0], -26))
    return np.concatenate(parts)[: seconds * RATE]


def long_streams(recognizer, people, options, rng, results):
    """A stranger talks, and then someone enrolled; who also has a stream alone, for comparison."""
    returning = [name for name, sessions in people.items() if len(sessions) > 1]
    for stranger in rng.permutation(returning)[: options.streams]:
        name = rng.choice([one for one in returning if one != stranger])
        others = [one for one in people if one not in (name, stranger)]
        sets = [[name, *rng.choice(others, count - 1, replace=False)] for count in CANDIDATES]
        theirs, own = long_speech(people[stranger], options.seconds, rng), at_level(people[name][1], -26)
        audio = np.concatenate([theirs, own[:TURN]])
        for events in play(recognizer, recognizer.gallery, audio, sets):
            named = first(events, lambda event: event.speaker)
            for limit in sorted({15, min(180, options.seconds), options.seconds}):
                results[f"strangers named within {limit} s"].append(named <= limit)
            early = [event for event in events if event.time <= options.seconds]
            results["strangers' time as unknown"].append(np.mean([e.status == "unknown" for e in early]))
            late = first(events[len(early) :], lambda event, name=name: event.speaker == name)
            results["seconds to a name, after the stranger"].append(late - options.seconds)
        for events in play(recognizer, recognizer.gallery, own, sets):
            named = [event.speaker == name for event in events]
            results["enrolled people's time with their name"].append(np.mean(named))
            delay = first(events, lambda event: event.speaker and event.time <= TURN / RATE)
            results["seconds to a name, at the start"].append(delay)


def handovers(recognizer, people, options, rng, results):
    """Someone enrolled on 8 s of a call talks over the likest strangers, who then go on alone."""
    voices = {name: hear(recognizer.pipeline, own[0][:TURN], RATE) for name, own in people.items()}
    for name in rng.permutation([name for name, own in people.items() if len(own) > 1])[: options.streams]:
        call = people[name][1]
        gallery = recognizer.gallery.of_voices({name: hear(recognizer.pipeline, call[: 8 * RATE], RATE)})
        llrs = {
            other: gallery.score([voice])[0].llr(name) for other, voice in voices.items() if other != name
        }
        for stranger in sorted(llrs, key=llrs.get)[-2:]:
            audio = at_level(people[stranger][0][: 2 * TURN], -36)
            if any(e.speaker for events in play(recognizer, gallery, audio[TURN:], [None]) for e in events):
                continue  # a false name, and no fault of the handover
            audio[:TURN] += at_level(np.resize(call[TURN:], TURN), -26)
            for events in play(recognizer, gallery, audio, [None]):
                last = max((event.time for event in events if event.speaker), default=0)
                results["names that outlast their speaker by 3 s"].append(last > TURN / RATE + 3)


def other_microphones(recognizer, people, options, rng, results):
    """Files of 15 s, as recorded and in a room with another microphone; among 20 people."""
    for name, sessions in people.items():
        others = [one for one in people if one != name]
        for session in sessions[1:]:
            distant = coloured(Channels([], []).reverberant(session[:TURN], rng), 12, rng)
            for way, audio in (("as recorded", session[:TURN]), ("another microphone", distant)):
                candidates = rng.choice(others, 20, replace=False).tolist()
                whole = Together(IdentifyWhole(candidates), IdentifyWhole([name, *candidates[1:]]))
                stranger, enrolled = recognizer.stream(whole, FORMAT).play([audio.astype(np.float32)])
                results[f"{way}: strangers unknown"].append(stranger.status == "unknown")
                results[f"{way}: enrolled people unknown"].append(enrolled.status == "unknown")


PARTS = {"long": long_streams, "handovers": handovers, "microphones": other_microphones}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=int, default=180, help="of each stranger's stream")
    parser.add_argument("--streams", type=int, help="at most")
    parser.add_argument("--model", help="an ONNX speaker model")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    config = load_config(recognition={"pretrained": options.model} if options.model else {})
    people = {
        name: [files.read(path, RATE) for path in paths]
        for name, paths in sorted(files.find_by_speaker(options.speech).items())
    }
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Recognizer(Path(folder, "s.db"), config) as recognizer:
        for name, sessions in people.items():
            recognizer.enroll(name, [Clip.at_full_scale(sessions[0][: 24 * RATE], RATE)])
        recognizer.refresh()
        for part in options.parts:
            PARTS[part](recognizer, people, options, np.random.default_rng(options.seed), results)
    for title, values in sorted(results.items()):
        if "seconds to" in title:
            print(f"{title}: median {np.median(values):.1f}; {np.isfinite(values).mean():.1%} within 15 s")
        else:
            print(f"{title}: {np.mean(values):.1%} of {len(values)}")


if __name__ == "__main__":
    main()
