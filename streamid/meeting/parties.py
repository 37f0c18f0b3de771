"""One timeline from those of a recording's separate channels."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial

from streamid.meeting.events import Timeline, Turn
from streamid.meeting.label import Label
from streamid.meeting.people import guest_numbers
from streamid.meeting.talk import timeline_of

Labeller = Callable[[int | None], Sequence[Turn]]
"""A party's turns, given how many people it holds, if that is known."""


def joint_timeline(
    parties: Sequence[Label], enrolled: Container[str], speakers: int | None = None
) -> Timeline:
    """The second pass, once each task has heard its party."""
    if len(parties) == 1:
        return parties[0].revise(speakers).result()
    turns = joint_turns([partial(_revised, party) for party in parties], enrolled, speakers)
    return timeline_of(parties[0].talk_time().result().time, turns)


def _revised(party: Label, speakers: int | None) -> Sequence[Turn]:
    return party.revise(speakers).result().turns


def joint_turns(parties: Sequence[Labeller], enrolled: Container[str], speakers: int | None) -> list[Turn]:
    """In the order of their starts. `speakers` counts all parties' people, and is at least one for each."""
    turns = [party(None) for party in parties]
    if speakers is not None:
        turns = [party(own) for party, own in zip(parties, _shares(turns, speakers), strict=True)]
    ordered = sorted(
        ((turn, place) for place, own in enumerate(turns) for turn in own), key=lambda p: p[0].start
    )
    free = guest_numbers(enrolled)
    guests = {key: next(free) for key in dict.fromkeys((t.speaker, p) for t, p in ordered if not t.enrolled)}
    return [t if t.enrolled else replace(t, speaker=guests[t.speaker, p]) for t, p in ordered]


def _shares(turns: list[Sequence[Turn]], speakers: int) -> list[int]:
    """Beyond one for each party, places go to the voices that talk most, then to the parties that do."""
    talks: list[Counter[str | None]] = [Counter() for _ in turns]
    for talk, own in zip(talks, turns, strict=True):
        for turn in own:
            talk[turn.speaker] += round(1000 * (turn.end - turn.start))
    further = [(time, place) for place, talk in enumerate(talks) for _, time in talk.most_common()[1:]]
    places = [place for _, place in sorted(further, reverse=True)]
    places += [max(range(len(talks)), key=lambda place: talks[place].total())] * speakers
    return [1 + places[: speakers - len(turns)].count(place) for place in range(len(turns))]
