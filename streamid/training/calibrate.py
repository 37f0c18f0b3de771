"""Fits a calibration to simulated enrolments and streams of held-out speakers."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from streamid.compute.arrays import Arrays, Bools, Doubles, Floats, save_arrays
from streamid.config.decisions import SHORTEST_DECISION
from streamid.config.recognition import RecognitionSettings
from streamid.engine.loading import detector_key, load_pipeline, own_calibration_path
from streamid.errors import UsageError
from streamid.evaluation.metrics import cllr, equal_error_rate
from streamid.frontend.bands import Band
from streamid.progress import Tracker
from streamid.scoring.calibration import (
    ENROLLMENT_SECONDS,
    LONGEST_TEST_SECONDS,
    BandCalibration,
    Calibration,
    duration_terms,
    enrollment_term,
)
from streamid.scoring.normalization import Normalized, cohort_path
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker, sample
from streamid.training.impostors import with_impostors
from streamid.training.logistic import fit_logistic
from streamid.training.pretrained import needs_cohort, split_for_cohort, with_cohort
from streamid.training.trials import SimulatedTrials, simulate_trials

_MOST_VOICES = 1000
_FEWEST_TARGET_VOICES = 10
_MOST_IMPOSTOR_LOOKS = 400_000
_MEASURED_RATE = 0.01
_RARE_RATE = 0.001
_MOST_OFFSET = 2.5
_FEWEST_ERRORS = 20


def calibrate_models(
    settings: RecognitionSettings,
    voices: list[TrainingSpeaker],
    channels: Channels,
    *,
    draws: int,
    seed: int,
    track: Tracker,
    others: Sequence[TrainingSpeaker] = (),
) -> tuple[Path, list[str]]:
    """Write the calibration; gives its path and a line of figures for each band.

    A cohort, for normalization or for a pretrained model, comes from `others`, or else from some of `voices`.
    """
    rng = np.random.default_rng(seed)
    pipeline, cohort = load_pipeline(settings), None
    impostors: list[Arrays] = []
    if not others and (settings.normalization or needs_cohort(pipeline)):
        others, voices = split_for_cohort(voices, rng)
    if settings.normalization:
        pipeline, impostors = with_impostors(pipeline, others, channels, rng, track)
    elif needs_cohort(pipeline):
        pipeline, cohort = with_cohort(pipeline, others, channels, rng, track)
    trials = simulate_trials(pipeline, sample(voices, _MOST_VOICES, rng), channels, draws, rng, track)
    usable = {
        band: t
        for band, t in trials.items()
        if len({x.voice for x in t if x.target.any()}) >= _FEWEST_TARGET_VOICES
    }
    if Band.NARROW not in usable:
        raise UsageError(
            f"calibration needs at least {_FEWEST_TARGET_VOICES} speakers with 10 s of speech each"
        )
    one_scale = all(model.scores_in_deviations for model in pipeline.ensemble.models)
    fits = {band: fit_band(own, rng, one_scale=one_scale) for band, own in usable.items()}
    # A corpus of calls says nothing of the wide band; it gets the telephone band's caution.
    calibration = Calibration(
        wide=fits.get(Band.WIDE, fits[Band.NARROW]), narrow=fits[Band.NARROW], detector=detector_key(settings)
    )
    path = own_calibration_path(settings, pipeline.ensemble)
    try:
        calibration.save(path)
        if cohort:  # last, so that a run that fails leaves the former pair in use
            cohort.save(path.parent)
        for model, own in zip(pipeline.ensemble.models, impostors, strict=False):
            assert isinstance(model, Normalized)
            save_arrays(cohort_path(model.model, settings), own, mode=0o600)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    return path, [_report(band, fits[band], own) for band, own in usable.items()]


def fit_band(streams: list[SimulatedTrials], rng: Generator, *, one_scale: bool = False) -> BandCalibration:
    impostor_looks = sum(len(t.seconds) * int((~t.target).sum()) for t in streams)
    share = min(1.0, _MOST_IMPOSTOR_LOOKS / impostor_looks)
    features, targets, weights = [], [], []
    for trials in streams:
        looks, people = np.nonzero(trials.target | (rng.random(trials.scores[0].shape) < share))
        fast, slow = duration_terms(trials.seconds[looks])
        terms = np.stack([fast, slow, slow * enrollment_term(trials.enrolled_seconds[people])], axis=1)
        features.append(
            np.hstack([terms, *(terms * scores[looks, people, None] for scores in trials.scores)])
        )
        targets.append(trials.target[people])
        weights.append(trials.weights[people])
    table, truths = np.vstack(features).astype(float), (np.concatenate(targets), np.concatenate(weights))
    if not _rises_with_likeness(fitted := _fit_fusion(table, *truths, one_scale=one_scale)):
        # Few or short trials leave the slow terms free to bend a slope below zero.
        table[:, 4::3] = table[:, 5::3] = 0
        if not _rises_with_likeness(fitted := _fit_fusion(table, *truths, one_scale=one_scale)):
            raise UsageError("the scores do not tell these speakers apart; check that each has one name")
    offset, *slopes = ((a, b, c) for a, b, c in fitted.reshape(-1, 3).round(5).tolist())
    calibration = BandCalibration(
        slopes=tuple(slopes), offset=offset, threshold_offset=0, single_look_offset=0
    )
    return calibration.model_copy(update=_threshold_offsets(calibration, streams))


def _rises_with_likeness(fitted: Doubles) -> bool:
    """For every length of test and enrolment that a decision can rest on."""
    fast, slow = duration_terms(np.array([[SHORTEST_DECISION], [LONGEST_TEST_SECONDS]], np.float32))
    a, b, c = fitted[3:].reshape(-1, 3).sum(0)
    return bool(
        (fast * a + slow * (b + c * enrollment_term(np.array(ENROLLMENT_SECONDS, np.float32))) > 0).all()
    )


def _fit_fusion(features: Doubles, target: Bools, weights: Doubles, *, one_scale: bool) -> Doubles:
    """The best weight for each model; or, for scores on one scale, halfway from that to equal weights.

    Trials cut from one recording flatter whichever model has learned most about recordings.
    """
    free = fit_logistic(features, target, weights)
    if not one_scale:
        return free
    by_model = features[:, 3:].reshape(len(features), -1, 3)
    tied = fit_logistic(np.hstack([features[:, :3], by_model.sum(1)]), target, weights)
    equal: Doubles = np.concatenate([tied[:3], np.tile(tied[3:], by_model.shape[1])])
    return (free + equal) / 2


def _threshold_offsets(calibration: BandCalibration, streams: list[SimulatedTrials]) -> dict[str, float]:
    """For true ratios, ln(1 / rate) holds the rate over any number of looks, with room to spare.

    This measures that room, at one rate, on each impostor stream's highest ratio and on its last.
    It is negative if there is none. Rarer scores understate it, since corpora list some people twice;
    so room beyond the usual cap is safe to take as far as they show it too.
    """
    long_enough = [t for t in streams if t.seconds[-1] >= 4] or streams
    llrs = [
        t.llrs(calibration)[t.seconds >= min(SHORTEST_DECISION, t.seconds[-1])][:, ~t.target]
        for t in long_enough
    ]
    weights = np.concatenate([t.weights[~t.target] for t in long_enough])

    def room(scores: list[Floats], rate: float) -> float:
        reached = np.quantile(np.concatenate(scores), 1 - rate, weights=weights, method="inverted_cdf")
        return -math.log(rate) - float(reached)

    def offset(scores: list[Floats]) -> float:
        most = _MOST_OFFSET if _MEASURED_RATE * len(weights) >= _FEWEST_ERRORS else 0
        if _RARE_RATE * len(weights) >= _FEWEST_ERRORS:
            most = max(most, room(scores, _RARE_RATE))
        return round(min(room(scores, _MEASURED_RATE), most), 3)

    return {
        "threshold_offset": offset([own.max(0) for own in llrs]),
        "single_look_offset": offset([own[-1] for own in llrs]),
    }


def _report(band: Band, calibration: BandCalibration, streams: list[SimulatedTrials]) -> str:
    llrs = np.concatenate([trials.llrs(calibration)[-1] for trials in streams])
    target = np.concatenate([trials.target for trials in streams])
    return (
        f"{band} band: {target.sum()} genuine and {(~target).sum()} impostor trials, "
        f"EER {100 * equal_error_rate(llrs[target], llrs[~target]):.1f}%, "
        f"Cllr {cllr(llrs[target], llrs[~target]):.2f}"
    )
