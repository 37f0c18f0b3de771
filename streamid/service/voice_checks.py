"""Whose voice new speech is. Each check raises `EnrollmentError`."""

import math
from typing import NamedTuple

import numpy as np

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.engine.voices import Voices
from streamid.errors import EnrollmentError
from streamid.frontend.quality import Quality
from streamid.meeting.two_voices import divisions
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.service.grants import Grant
from streamid.store.records import Recording
from streamid.tasks.watchlist import suspect

PIECE_SECONDS = 4.0
JOINING_RATE = 0.001
"""The share of strangers whose speech, sent over the network, may join someone's name."""

_MOST_CLIPPING, _LEAST_SNR_DB, _MOST_UNFAMILIARITY = 0.5, 5.0, 9.0
_DIFFERENT_VOICE_BELOW = -3.5
_ODD_RECORDING_BELOW = -6.0  # stricter, since each of many recordings gets a chance to fail
# Of new people who are taken for someone enrolled: to refuse them, and to remark on it.
_DOUBLE_RATE, _RESEMBLANCE_RATE = 1e-5, 0.005
_TELLING_PEOPLE = 10  # fewer cannot show how high different people's rarest ratios are
_DOUBLE_AGAINST_ITSELF = 1.05


class Heard(NamedTuple):
    recording: Recording
    voice: Statistics
    clip: Clip
    pieces: list[Statistics]


def require_verifiable(name: str, quality: Quality) -> None:
    """In such audio anyone scores like anyone else, so caution would never let this person through."""
    if quality.clipping > _MOST_CLIPPING:
        fault = f"is overdriven ({quality.clipping:.0%} of it is clipped); lower the microphone's gain"
    elif quality.snr_db < _LEAST_SNR_DB:
        fault = f"is drowned in noise ({quality.snr_db:.0f} dB above it); record somewhere quieter, or closer"
    elif quality.unfamiliarity > _MOST_UNFAMILIARITY:
        fault = (
            "is too unlike any that the models know; check its sample rate, "
            "turn off voice effects and speak in a normal voice"
        )
    else:
        return
    raise EnrollmentError(f"{name!r} could not be verified safely: the speech {fault}", "poor_quality")


def require_alone(name: str, new: list[Heard], grant: Grant) -> None:
    for one in new:
        if not any(division.odds > 0 for division in divisions(one.clip, one.voice.band)):
            continue
        if grant.interface == "call":
            raise EnrollmentError("more than one person speaks; stream the caller's side alone", "two_voices")
        raise EnrollmentError(
            f"{one.clip.source}: more than one person speaks; give a recording of {name!r} alone, or their "
            f"`channel`; {'' if 'manage' in grant.scopes else 'with the scope `manage`, '}leave out an "
            "enrolled person with `without`, or use `insist` if it is one person",
            "two_voices",
        )


def require_one_voice(name: str, enrolled: Statistics, new: list[Heard], judge: Gallery) -> None:
    """The new speech against the enrolled, then each new recording against all the rest."""

    def llr(voice: Statistics, against: Statistics) -> float:
        return judge.of_voices({name: against}).score([voice])[0].plain.llr(name)

    voices = [one.voice for one in new]
    if enrolled.seconds and llr(Statistics.total(voices), enrolled) < _DIFFERENT_VOICE_BELOW:
        raise EnrollmentError(
            f"this is a different voice from the one enrolled as {name!r}; use another name, or replace",
            "wrong_voice",
        )
    if len(new) > 1:
        rests = (Statistics.total([enrolled, *voices[:i], *voices[i + 1 :]]) for i in range(len(new)))
        lowest, odd = min(
            zip(map(llr, voices, rests, strict=True), [one.clip.source for one in new], strict=True)
        )
        if lowest < _ODD_RECORDING_BELOW:
            raise EnrollmentError(
                f"{odd}: a different voice from the rest of the speech for {name!r}", "odd_recording"
            )


def require_accepted(name: str, enrolled: Statistics, new: list[Heard], judge: Gallery) -> None:
    """As a claim would be, and with no stretch of someone else's."""
    voice, pieces = Statistics.total(one.voice for one in new), [piece for one in new for piece in one.pieces]
    whole, *parts = judge.with_voice(name, enrolled).score([voice, *pieces])
    if whole.llr(name) < whole.threshold(JOINING_RATE) or any(
        p.plain.llr(name) < _DIFFERENT_VOICE_BELOW for p in parts
    ):
        raise EnrollmentError(f"this voice was not accepted as the one enrolled as {name!r}", "wrong_voice")


def require_unlisted(new: list[Heard], gallery: Gallery, config: Config, grant: Grant) -> None:
    if not len(gallery.watchlist):
        return
    voices = [Statistics.total(one.voice for one in new), *(piece for one in new for piece in one.pieces)]
    rate = config.server.calls.false_alert_rate
    for number, scores in enumerate(gallery.score(voices)):
        if listed := suspect(scores, rate, math.log(2 * len(voices)) if number else 0):
            raise EnrollmentError(
                "the voice is on the watchlist"
                + f", as {listed!r}" * ("manage" in grant.scopes and grant.may_see_names),
                "watchlist",
            )


def require_no_double(
    name: str, new: list[Heard], gallery: Gallery, voices: Voices, grant: Grant
) -> str | None:
    """Two names for one voice tie, so neither would ever be given. Gives one that is only likely."""
    (scores,), people = gallery.score([Statistics.total(one.voice for one in new)]), len(gallery.names)

    def passes(other: str, rate: float) -> bool:
        return scores.llr(other) >= scores.threshold(rate / people, single_look=True)

    if (other := _best_besides(name, scores)) is None or not passes(other, _RESEMBLANCE_RATE):
        return None
    # What two people's recordings share raises a ratio, but it raises that of two halves as much.
    if not passes(other, _DOUBLE_RATE) or (
        people < _TELLING_PEOPLE
        and scores.plain.llr(other) < _DOUBLE_AGAINST_ITSELF * _against_itself(new, gallery, voices)
    ):
        return other if grant.may_see_names else None
    if grant.may_see_names:
        raise EnrollmentError(
            f"{name!r} has the same voice as {other!r}, who is enrolled; "
            f"rename {other!r}, or use `insist` if they are two people",
            "double",
            other,
        )
    raise EnrollmentError(
        "this voice is enrolled under another name; an operator can rename that person, or insist", "double"
    )


def _against_itself(new: list[Heard], judge: Gallery, voices: Voices) -> float:
    """The ratio of one half of the speech against the other."""
    parts = [[Clip(half, one.clip.rate) for half in np.array_split(one.clip.samples, 2)] for one in new]
    first, second = (Statistics.total(map(voices.listen, halves)) for halves in zip(*parts, strict=True))
    if not (first.seconds and second.seconds):
        return math.inf
    of_second, of_first = judge.of_voices({"first": first, "second": second}).score([second, first])
    return (of_second.plain.llr("first") + of_first.plain.llr("second")) / 2


def _best_besides(name: str, scores: Scores) -> str | None:
    best = (scores.gallery.names[position] for position in np.argsort(scores.llrs)[:-3:-1].tolist())
    return next((other for other in best if other != name), None)
