"""Open-set identification from one look: who is best, and whether to say so."""

import math
from collections.abc import Iterable

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.order import highest
from streamid.config.decisions import DecisionSettings
from streamid.errors import UsageError
from streamid.names import normal_name
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.shortlist import UNSCORED
from streamid.tasks.events import Status

LEAD = 2.0  # over the runner-up; between two close voices, "undecided" beats a guess
_UNKNOWN_BELOW = math.log(0.02)  # a person's own ratio falls under ln(rate) at no more than that rate
_UNKNOWN_ODDS = math.log(0.001)  # of anyone enrolled; in a crowd, someone is always a little alike
_UNKNOWN_AFTER_SECONDS = 1.5


class Candidates:
    """The people to consider: those listed, or everyone enrolled at the time."""

    def __init__(self, names: Iterable[str] | None) -> None:
        if isinstance(names, str):
            raise UsageError("candidates must be a list of names")
        self._listed = None if names is None else list(dict.fromkeys(map(normal_name, names)))
        self._positions: Ints = np.empty(0, np.int64)
        self._gallery_names: tuple[str, ...] | None = None
        self.names: tuple[str, ...] = ()
        """In the order of the last `llrs`."""

    def require_enrolled(self, gallery: Gallery) -> None:
        for name in self._listed or ():
            gallery.position(name)

    def llrs(self, scores: Scores, depth: int = 0) -> Floats:
        """As `Scores.among`."""
        gallery = scores.gallery
        if self._listed is None:
            self.names = gallery.names
            return scores.among(None, depth)
        if gallery.names is not self._gallery_names:
            self._gallery_names = gallery.names
            self.names = tuple(name for name in self._listed if name in gallery.positions)
            self._positions = np.array([gallery.positions[name] for name in self.names], np.int64)
        return scores.among(self._positions, depth)


class Ranking:
    """The best `top` candidates (0: all) of one look, and its verdict."""

    __slots__ = ("_candidates", "_lead", "_llrs", "best", "best_llr", "names", "scored", "scores")

    def __init__(self, scored: Scores, candidates: Candidates, top: int) -> None:
        self.scored, self._candidates = scored, candidates
        self._llrs = everyone = candidates.llrs(scored, top or len(scored.llrs))
        self.names = names = candidates.names
        order = highest(everyone, max(2, top)) if 0 < top <= 20 else np.argsort(-everyone, kind="stable")
        llrs = everyone[order].tolist()
        ranked = order[: top or None].tolist()
        self.scores = {names[i]: round(llr, 3) for i, llr in zip(ranked, llrs, strict=False)}
        self.best: int = ranked[0] if llrs else -1
        self.best_llr: float = llrs[0] if llrs else -math.inf
        self._lead = llrs[0] - llrs[1] if len(llrs) > 1 else math.inf

    def probability(self, settings: DecisionSettings) -> float | None:
        """That the best is who spoke. Beforehand, all candidates are equally likely."""
        if not self.names:
            return None
        plain = self._candidates.llrs(self.scored.plain)
        return round(_posterior(self._llrs, plain, self.best, settings.stranger_prior), 3)

    def margin(self, settings: DecisionSettings, *, single_look: bool = False) -> float:
        """Of the best ratio over the threshold. A stranger has a chance with each, so they share the rate."""
        rate = settings.false_name_rate / max(1, len(self.names))
        if single_look and self.names:
            return self.best_llr - self.scored.naming_threshold(self.names[self.best], rate)
        return self.best_llr - self.scored.threshold(rate)

    def is_held_back(self, settings: DecisionSettings) -> bool:
        """Whether others could score as high as the best: a runner-up does, or caution expects it."""
        if not self.names:
            return False
        lowered = self.scored.lowered(self.names[self.best])
        return self.margin(settings) + lowered >= 0 and (self.margin(settings) < 0 or self._lead < LEAD)

    def only_status(self, seconds: float, settings: DecisionSettings) -> Status:
        """Of speech that gets this look and no other."""
        return self.status(seconds, settings, passed=self.margin(settings, single_look=True) >= 0)

    def status(self, seconds: float, settings: DecisionSettings, *, passed: bool) -> Status:
        """`passed`: whether the margin is enough for a name, where no `min_probability` takes its place."""
        if settings.min_probability:
            if (self.probability(settings) or 0) >= settings.min_probability:
                return "identified"
        elif passed and seconds >= settings.min_speech_seconds:
            return "identified" if self._lead >= LEAD else "undecided"
        return "unknown" if self.rules_out_everyone() and seconds >= _UNKNOWN_AFTER_SECONDS else "undecided"

    def rules_out_everyone(self, handicap: float = 0.0) -> bool:
        crowd = min(0.0, _UNKNOWN_ODDS + math.log(max(1, len(self.names))))
        return self.best_llr + handicap < max(_UNKNOWN_BELOW, crowd)


@kernel
def _posterior(llrs: Floats, plain: Floats, best: int, stranger_prior: float) -> float:
    """That it is a candidate at all, times that it is this one.

    Caution guards against strangers who share the candidates' room or device, so only the first takes it.
    """
    anyone = rivals = 0.0
    for i in range(len(llrs)):
        if llrs[i] > UNSCORED:
            anyone += np.exp(np.float64(llrs[i] - llrs[best]))
            rivals += np.exp(np.float64(plain[i] - plain[best]))
    stranger = stranger_prior / (1 - stranger_prior) * len(llrs) * np.exp(-np.float64(llrs[best]))
    return float(anyone / (anyone + stranger) / rivals)
