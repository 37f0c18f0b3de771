"""Why a voice is undecided."""

from streamid.config.decisions import DecisionSettings
from streamid.frontend.quality import Quality
from streamid.tasks.events import Doubt


def doubt(quality: Quality, seconds: float, settings: DecisionSettings, *, held_back: bool) -> Doubt:
    """`held_back`: the plain ratio would pass, were others not likely to score as high."""
    if seconds < settings.min_speech_seconds:
        return "too_little_speech"
    if quality.flaws:
        return quality.flaws[0]
    return "similar_voices" if held_back else "weak_evidence"
