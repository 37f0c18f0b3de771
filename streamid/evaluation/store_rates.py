"""The error rates that a store's own people suggest, when each in turn plays a stranger."""

import math
from dataclasses import dataclass

import numpy as np

from streamid.audio.clips import Clip
from streamid.config.decisions import DecisionSettings
from streamid.errors import UsageError
from streamid.frontend.quality import UNFAMILIAR_ABOVE
from streamid.progress import Tracker
from streamid.scoring.gallery import Scores
from streamid.scoring.statistics import Statistics
from streamid.service.recognizer import Recognizer
from streamid.tasks.looks import Looks
from streamid.tasks.ranking import Candidates, Ranking

_MOST_STRANGERS = 200
_FOLDS = 10
_MOST_CLAIMS = 256  # of one stranger


@dataclass(frozen=True)
class StoreRates:
    """Rates are fractions. `plain` ones are what they would be without caution."""

    people: int
    strangers: int
    without_speech: int
    """Strangers who are kept as profiles alone, and so get one look."""
    unfamiliar: int
    claims: int
    false_accepts: float
    plain_false_accepts: float
    strangers_named: float
    plain_strangers_named: float


def store_rates(recognizer: Recognizer, track: Tracker) -> StoreRates:
    recognizer.stream(Looks(None))  # refuses a model without a calibration, and loads the people
    if (gallery := recognizer.gallery) is None or len(gallery.names) < 2:
        raise UsageError("it takes at least two enrolled people to measure a store")
    settings, rng = recognizer.config.decisions, np.random.default_rng(0)
    strangers = rng.permutation(sorted(gallery.names))[:_MOST_STRANGERS].tolist()
    folds = [strangers[first::_FOLDS] for first in range(min(_FOLDS, len(strangers)))]
    accepted, named, claims, without_speech, unfamiliar = np.zeros(2), np.zeros(2), 0, 0, 0
    for fold in track(folds, "Trying strangers", len(folds)):
        others = gallery.changed({}, fold)
        for name in fold:
            looks, kept = _looks(recognizer, name)
            scored = others.score(looks)
            claimed = rng.permutation(len(others.names))[:_MOST_CLAIMS]
            for kind, own in enumerate((scored, [scores.plain for scores in scored])):
                best = np.max([scores.among(claimed, len(claimed)) for scores in own], axis=0)
                accepted[kind] += (best >= own[-1].threshold(settings.false_accept_rate)).sum()
                named[kind] += _is_named(own[-1], settings)
            claims, without_speech = claims + len(claimed), without_speech + (not kept)
            unfamiliar += scored[-1].unfamiliarity > UNFAMILIAR_ABOVE
    rates = *(accepted / claims).tolist(), *(named / len(strangers)).tolist()
    return StoreRates(len(gallery.names), len(strangers), without_speech, unfamiliar, claims, *rates)


def _is_named(scores: Scores, settings: DecisionSettings) -> bool:
    return Ranking(scores, Candidates(None), 1).only_status(math.inf, settings) == "identified"


def _looks(recognizer: Recognizer, name: str) -> tuple[list[Statistics], bool]:
    """As a claim would hear their longest recording, and whether any speech is kept."""
    settings, person = recognizer.config.decisions, recognizer.roster.by_name[name].id
    with recognizer.store.database.reading() as tables:
        entries = tables.entries([person])[person]
        flac = tables.flac(max(entries, key=lambda entry: entry.speech_seconds).id)
    if flac:
        recognizer.voices.listen(
            Clip.from_flac(flac), task := Looks(Looks.bands, settings.max_verify_seconds)
        )
        if looks := [look for look in task.sums if look.seconds >= settings.min_speech_seconds]:
            return looks, True
    return recognizer.voices.stored([entries]), False
