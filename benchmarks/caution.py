"""Error rates of people who share a condition: `python -m benchmarks.caution SPEECH --noise DIR --rooms DIR`.

The held-out speakers of each source are enrolled and tested in one simulated condition at a time. Each
table gives the mean over a row's populations, and in brackets what nine in ten of them stay under.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np

from streamid import load_config
from streamid.cli.output import progress
from streamid.engine.loading import load_calibration, load_pipeline
from streamid.scoring.caution import shipped_policy
from streamid.training.caution.fit import NO_CAUTION, fit_policy
from streamid.training.caution.populations import simulate_populations
from streamid.training.caution.rates import rates
from streamid.training.corpus import find_voices, read_channels

SIZES = 1, 2, 10, 25


def simulated(options):
    if options.cache and options.cache.exists():
        return pickle.loads(options.cache.read_bytes())
    settings = load_config().recognition
    pipeline = load_pipeline(settings)
    calibration = load_calibration(settings, pipeline.ensemble)
    voices = [voice for voice in find_voices(options.speech) if voice.held_out]
    channels, draws = read_channels(options.rooms, options.noise), range(options.draws)
    populations = list(simulate_populations(pipeline, calibration, voices, channels, draws, progress))
    if options.cache:
        options.cache.write_bytes(pickle.dumps(populations))
    return populations


def measured(populations, policy):
    """For each size of store, [populations, rates]."""
    rng = np.random.default_rng(0)
    return [[found for one in populations if (found := rates(one, policy, rng, size))] for size in SIZES]


def row(title, by_size):
    def cell(found):
        if not found:
            return ""
        mean, most = np.mean(found, 0), np.quantile(found, 0.9, 0)
        return f"{mean[0]:.1f} ({most[0]:.1f}) / {mean[2]:.1f} ({most[2]:.1f}) / {mean[1]:.0f}"

    print(f"| {title} | {' | '.join(map(cell, by_size))} |", flush=True)


def left_out(populations, kind):
    """Each family or source under a policy that was fitted without it."""
    everything = [[] for _ in SIZES]
    for name in dict.fromkeys(getattr(one, kind) for one in populations):
        policy = fit_policy([one for one in populations if getattr(one, kind) != name], [populations[0].view])
        row(name, by_size := measured([one for one in populations if getattr(one, kind) == name], policy))
        everything = [some + more for some, more in zip(everything, by_size, strict=True)]
    row(f"Each {kind} left out", everything)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--noise", type=Path)
    parser.add_argument("--rooms", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--cache", type=Path, help="keeps the simulated scores")
    parser.add_argument("--leave-out", choices=["family", "source"], action="append", default=[])
    parser.add_argument("--fit", type=Path, help="write a policy, such as streamid/data/caution.json")
    options = parser.parse_args()
    populations = simulated(options)
    policy = shipped_policy()
    if options.fit:
        (policy := fit_policy(populations)).save(options.fit)
    print("Impostors accepted / strangers named / genuine not accepted, %\n")
    print(f"| People enrolled | {' | '.join(map(str, SIZES))} |\n|{'---|' * (len(SIZES) + 1)}")
    row("Without caution", measured(populations, NO_CAUTION))
    row("With caution", measured(populations, policy))
    for kind in options.leave_out:
        left_out(populations, kind)


if __name__ == "__main__":
    main()
