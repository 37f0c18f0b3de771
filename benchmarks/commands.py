"""Short commands in a household of five: `python -m benchmarks.commands SPEECH [--model ONNX]`.

SPEECH holds `<speaker>/<session>`. People enrol on 24 s of their first session, and commands come from
their others. With `--rooms` and `--noise`, SPEECH is the training speech, and its held-out speakers are
heard through simulated rooms: that table chose the constants of the preset `personal`.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from streamid import load_config
from streamid.audio import files
from streamid.config.decisions import DecisionSettings
from streamid.engine.loading import load_calibration, load_pipeline
from streamid.scoring.gallery import Gallery
from streamid.tasks.ranking import Candidates, Ranking
from streamid.tasks.task import Listen
from streamid.training.corpus import find_voices, read_channels
from streamid.training.hearing import hear, through_microphone, through_room

RATE = 16_000
HOP = RATE // 100
ENROLMENT = 24 * RATE
HOUSEHOLD, GUESTS = 5, 3


def sessions(folder):
    """Each speaker's group, enrolment and other speech."""
    for paths in files.find_by_speaker(folder).values():
        if len(paths) > 1:
            first, *others = (files.read(path, RATE) for path in paths)
            yield "", first[:ENROLMENT], np.concatenate(others)


def simulated(folder, channels, rng):
    for voice in find_voices(folder):
        if voice.held_out and len(audio := voice.read()) >= 22 * RATE:
            enrolment, rest = np.split(audio, [min(ENROLMENT, len(audio) - 8 * RATE)])
            heard = through_microphone(enrolment, channels, rng), through_room(rest, channels, rng)
            yield voice.source, *(samples for samples, _ in heard)


def anywhere(audio, size):
    """Where commands may start. Such a cut can be mostly a pause."""
    return range(0, len(audio) - size + 1, size)


def in_phrases(audio, size):
    """The same, with no pause of 0.3 s in a command. Pauses are told by their level alone."""
    level = 10 * np.log10(np.mean(audio[: len(audio) // HOP * HOP].reshape(-1, HOP) ** 2, 1) + 1e-10)
    floor, peak = np.percentile(level, [5, 95])
    loud = np.flatnonzero(level > max(floor + 0.3 * (peak - floor), peak - 35))
    phrases = np.split(loud * HOP, np.flatnonzero(np.diff(loud) >= 30) + 1)
    return [start for phrase in phrases for start in range(phrase[0], phrase[-1] - size + 1, size)]


def commands(pipeline, audio, size, starts, most, rng):
    for start in rng.permutation(starts(audio, size))[:most]:
        task = Listen()
        task.bands = None  # as identification hears it
        yield hear(pipeline, audio[start : start + size], RATE, task)


def outcomes(spoken, scored, settings):
    """Whom each command is named as, or -1, then the best candidate and their probability."""
    for command, scores in zip(spoken, scored, strict=True):
        ranking = Ranking(scores, Candidates(None), 1)
        named = command.seconds and ranking.only_status(command.seconds, settings) == "identified"
        yield ranking.best if named else -1, ranking.best, ranking.probability(settings)


def row(title, draws):
    """Each draw has who spoke, then the `outcomes`. The enrolled are numbered first."""
    rights = [np.mean((named == who)[who < HOUSEHOLD]) for who, named, *_ in draws]
    who, named, best, probability = np.hstack(draws)
    own = who < HOUSEHOLD
    shares = [
        *(np.mean(one[own]) for one in (named == who, (named != who) & (named >= 0))),
        np.mean(named[~own] >= 0),
        *np.percentile(rights, [10, 90]),
        *(np.mean(one[own]) for one in (best == who, probability)),
    ]
    return f"| {title} | " + " | ".join(f"{100 * share:.1f}" for share in shares) + " |"


def speech_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--model", help="an ONNX speaker model")
    parser.add_argument("--rooms", type=Path)
    parser.add_argument("--noise", type=Path)
    return parser


def main():
    parser = speech_parser(__doc__)
    parser.add_argument("--commands", type=int, default=16, help="of each speaker, length and kind")
    parser.add_argument("--draws", type=int, default=200)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    config = load_config("personal", recognition={"pretrained": options.model})
    pipeline = load_pipeline(config.recognition)
    nobody = Gallery(pipeline.ensemble, load_calibration(config.recognition, pipeline.ensemble), {})
    if options.rooms:
        people = simulated(options.speech, read_channels(options.rooms, options.noise), rng)
        kinds = [(1, anywhere)]
        rules = {
            f"prior {prior}, least {least}": DecisionSettings(stranger_prior=prior, min_probability=least)
            for prior, least in product((0.05, 0.01, 0.002), (0.5, 0.55, 0.6, 0.7))
        }
    else:
        people = sessions(options.speech)
        kinds = [(seconds, starts) for seconds in (1, 2) for starts in (in_phrases, anywhere)]
        rules = {"personal": config.decisions, "default": load_config().decisions}

    groups = defaultdict(list)
    for group, enrolment, audio in people:
        spoken = [list(commands(pipeline, audio, s * RATE, cut, options.commands, rng)) for s, cut in kinds]
        groups[group].append((hear(pipeline, enrolment, RATE), spoken))
    pools = [pool for pool in groups.values() if len(pool) >= HOUSEHOLD + GUESTS for _ in pool]

    table = defaultdict(list)
    for _ in range(options.draws):
        pool = pools[rng.integers(len(pools))]
        drawn = [pool[i] for i in rng.permutation(len(pool))[: HOUSEHOLD + GUESTS]]
        gallery = nobody.of_voices({str(i): voice for i, (voice, _) in enumerate(drawn[:HOUSEHOLD])})
        for kind, (seconds, starts) in enumerate(kinds):
            who, spoken = zip(
                *((i, one) for i, (_, own) in enumerate(drawn) for one in own[kind]), strict=True
            )
            scored = gallery.score(spoken)
            for name, settings in rules.items():
                draw = np.column_stack([who, list(outcomes(spoken, scored, settings))]).T
                table[f"{name}, {seconds} s {starts.__name__}"].append(draw)
    print(f"Percent, over {options.draws} draws from {len(pools)} speakers\n")
    print("| | Right | Wrong | Strangers named | Right, 10th centile | 90th | Best right | Its probability |")
    print("|---" * 8 + "|", *(row(title, draws) for title, draws in sorted(table.items())), sep="\n")


if __name__ == "__main__":
    main()
