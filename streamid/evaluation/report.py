"""Systems side by side for people to read, and each trial's score for programs."""

import json
import math
from collections.abc import Iterator, Sequence

from streamid.evaluation.recognition import Figures
from streamid.evaluation.scoring import TrialScores
from streamid.evaluation.trials import Trials
from streamid.names import printable

_RECOGNITION = {
    "eer": ("EER", "{:.2%}"),
    "eer_interval": ("95% interval", "{0[0]:.2%} to {0[1]:.2%}"),
    "min_dcf": ("minDCF", "{:.3f}"),
    "cllr": ("Cllr", "{:.3f}"),
    "top1": ("Top-1", "{:.1%}"),
}
_BY_QUALITY = {
    "quality": ("Test audio", "{}"),
    "tests": ("Tests", "{:,}"),
    "eer": ("EER", "{:.2%}"),
    "false_accepts": ("Impostors accepted", "{:.2%}"),
    "not_accepted": ("Genuine not accepted", "{:.1%}"),
}
_MEETINGS = {
    "der": ("DER", "{:.1%}"),
    "missed": ("Missed", "{:.1%}"),
    "false_alarm": ("False alarm", "{:.1%}"),
    "confusion": ("Confusion", "{:.1%}"),
    "named_error": ("Named error", "{:.1%}"),
}
_SPEED = {"speed": ("Speed", "{:,.0f}x")}
_SPEED_NOTE = "Speed is times real time on one core."


def recognition_report(systems: Sequence[Figures]) -> Iterator[str]:
    first = systems[0]
    yield (
        f"Speakers: {first['speakers']:,}. Trials: {first['target_trials']:,} target, "
        f"{first['nontarget_trials']:,} non-target, {first['trials_left_out']:,} left out."
    )
    if silent := max(system["without_speech"] for system in systems):
        yield f"Enrolments and tests without speech, which score 0: {silent:,}."
    yield from _table(systems, _RECOGNITION | _SPEED)
    yield f"minDCF is at a target prior of {first['target_prior']:g}. {_SPEED_NOTE}"
    if rows := [row | {"system": one["system"]} for one in systems for row in one["by_quality"]]:
        yield from _table(rows, _BY_QUALITY)
        yield "A claim is accepted on one look at the whole test, at the set false_accept_rate."


def meeting_report(systems: Sequence[Figures]) -> Iterator[str]:
    first = systems[0]
    yield (
        f"Meetings: {first['meetings']:,} scored, {first['meetings_left_out']:,} left out. "
        f"Scored speech: {first['speech_seconds']:,.0f} s."
    )
    yield from _table(systems, _MEETINGS | _SPEED)
    yield f"Overlap is scored; {first['collar']:g} s each side of a reference boundary is not. {_SPEED_NOTE}"


def _table(systems: Sequence[Figures], columns: dict[str, tuple[str, str]]) -> Iterator[str]:
    rows = [["System", *(heading for heading, _ in columns.values())]]
    for system in systems:
        cells = (
            "-" if system[key] is None else form.format(system[key]) for key, (_, form) in columns.items()
        )
        rows.append([printable(system["system"]), *cells])
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    yield ""
    for name, *figures in rows:
        yield "  ".join([name.ljust(name_width), *map(str.rjust, figures, widths, strict=False)])
    yield ""


def score_lines(system: str, trials: Trials, scores: TrialScores) -> Iterator[str]:
    enrollments, tests = list(trials.enrollments), list(trials.tests)
    for i, j, target, llr in zip(*trials.pairs, trials.target.tolist(), scores.llrs.tolist(), strict=True):
        record = {"system": system, "enrollment": enrollments[i], "test": tests[j], "target": target}
        yield json.dumps(record | {"llr": None if math.isnan(llr) else llr}) + "\n"
