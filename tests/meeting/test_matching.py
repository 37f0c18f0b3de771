import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from streamid.config.decisions import DecisionSettings
from streamid.meeting.diarization.tracker import Voice
from streamid.meeting.matching import Matcher
from streamid.meeting.people import People
from streamid.meeting.relief import Mismatches
from streamid.scoring.gallery import Scores


def scores_of(llrs):
    """True ratios: an impostor's reaches ln(1 / rate) at no more than that rate."""
    positions = {name: position for position, name in enumerate(llrs)}
    gallery = SimpleNamespace(names=tuple(llrs), positions=positions, position=positions.get)
    return Scores(gallery, np.array(list(llrs.values()), np.float32), 0.0, 0.0)


def matcher(rate=0.02):
    (made := Matcher(None)).start(None, DecisionSettings(false_name_rate=rate))
    return made


ALIKE = [Mismatches(0, 1000)]  # other voices that give no relief


def named(llrs, seconds=10, held=None, holders=None, rate=0.02, heard=ALIKE):
    match = matcher(rate).best(scores_of(llrs), seconds, held, holders or {}, heard)
    return match.name if match and match.convincing else None


def test_nobody_is_named_from_an_empty_gallery_a_moment_or_between_two_close_voices():
    assert named({}) is None and named({"ana": -math.inf}) is None
    assert named({"ana": 30}, seconds=0.5) is None
    assert named({"ana": 9, "bo": 8}) is None
    assert named({"ana": 9, "bo": 6}) == "ana"


def test_a_guests_chances_with_everyone_add_up_to_the_rate():
    people = [str(number) for number in range(6)]
    for rate, found in [(0.02, 0), (0.02, 3), (0.02, 5), (1e-4, 2)]:
        holders = dict.fromkeys(people[:found], 0.0)

        def least(name, holders=holders, rate=rate):
            others = dict.fromkeys(people, -99)
            steps = np.arange(2, 16, 0.05)
            return next(llr for llr in steps if named(others | {name: llr}, holders=holders, rate=rate))

        assert 0.9 * rate < sum(math.exp(-least(name)) for name in people) <= rate


def test_people_outside_a_shortlist_are_never_named():
    unscored = {str(number): -np.inf for number in range(300)}
    holders = dict.fromkeys(list(unscored)[:20], 9.0)
    assert named(unscored | {"ana": 12}, held="0", holders=holders) == "ana"
    assert named(unscored | {"ana": -9}, held="25", holders=holders) is None


def test_a_name_that_fits_another_voice_far_better_is_not_shared():
    assert named({"ana": 9, "bo": -20}, holders={"ana": 20}) is None
    assert named({"ana": 9, "bo": 6}, holders={"ana": 20}) == "bo"
    assert named({"ana": 18, "bo": -20}, holders={"ana": 20}) == "ana"


def test_a_name_holds_where_it_would_not_be_given():
    given, kept = (
        [llr for llr in np.arange(-9, 9, 0.25) if named({"ana": llr}, held=h)] for h in (None, "ana")
    )
    assert -9 < kept[0] < given[0]


def test_words_carry_a_name_only_if_they_fit_it_and_are_unlikely_a_newcomers():
    def vouches(llr, newcomer_odds, name="ana", rate=0.02, usual=5, seconds=2):
        return matcher(rate).vouches(name, usual, scores_of({"ana": llr}), seconds, newcomer_odds)

    assert vouches(0, -9) and vouches(5, 0)
    assert not vouches(-5, -99) and not vouches(0, -3) and not vouches(0, -9, rate=1e-5)
    assert not vouches(9, -9, name="removed")
    assert vouches(1, -99, usual=20, seconds=0.5) and not vouches(1, -99, usual=20)


def test_a_faint_match_is_named_where_the_other_voices_show_impostors_to_be_far_off():
    def label(others, faint):
        people, voice = People(matcher(), {"ana"}), Voice()
        for _ in range(4):
            people.recognize(Voice(), scores_of({"ana": others}), 20, 0)
        number = people.label(voice)
        assert people.recognize(voice, faint, 20, 0) == []
        return people.label(voice).replace(number, "a number")

    assert label(-25, scores_of({"ana": 2})) == "ana"
    assert label(-5, scores_of({"ana": 2})) == "a number"
    assert label(-25, replace(scores_of({"ana": 2}), plain_llrs=np.float32([9]))) == "a number"
    assert label(-25, scores_of({"ana": 6})) == "ana"  # and not for certain, since that takes no relief


def test_joining_two_voices_gives_no_earlier_turn_an_uncertain_name():
    people, kept, gone = People(matcher(), {"ana"}), Voice(), Voice()
    assert [people.label(kept), people.label(gone)] == ["Speaker 1", "Speaker 2"]
    assert people.recognize(kept, scores_of({"ana": 5}), 10, 0) == []
    assert [(event.speaker, event.name) for event in people.join(gone, kept, 0)] == [
        ("Speaker 2", "Speaker 1")
    ]
    assert people.label(kept) == "ana"


def test_a_joined_voices_number_stays_behind_an_uncertain_name_that_had_none():
    def joined(llr):
        people, kept, gone = People(matcher(), {"ana"}), Voice(), Voice()
        people.recognize(kept, scores_of({"ana": llr}), 10, 0)
        assert [people.label(kept), people.label(gone)] == ["ana", "Speaker 1"]
        return [(e.speaker, e.name) for e in people.join(gone, kept, 0)], people.number(kept)

    assert joined(5) == ([], "Speaker 1")
    assert joined(15) == ([("Speaker 1", "ana")], None)


def assigned(*llrs, taken=(), cosine=0.3):
    gallery = SimpleNamespace(score=lambda _: [scores_of(own) for own in llrs])
    voices = {who: SimpleNamespace(seconds=10) for who in range(len(llrs))}
    return matcher().assign(gallery, voices, taken, lambda *_: cosine)


def test_in_a_whole_meeting_the_better_voice_gets_a_name_and_shares_it_only_with_its_like():
    assert assigned({"ana": 8}, {"ana": 20}) == {1: "ana"}
    assert assigned({"ana": 8}, {"ana": 20}, cosine=0.65) == {0: "ana", 1: "ana"}
    assert assigned({"ana": 5}, {"ana": 20}, cosine=0.65) == {1: "ana"}
    assert assigned({"ana": 5}, {"ana": 20}, cosine=0.8) == {0: "ana", 1: "ana"}
    assert assigned({"ana": 20}, taken=["ana"], cosine=1) == {}


def test_a_voice_much_like_a_named_ones_gets_no_relief_for_another_name():
    far = dict.fromkeys("abcd", -30)
    voices = far | {"ana": 20, "bo": -30}, far | {"ana": -30, "bo": 4}
    assert assigned(*voices) == {0: "ana", 1: "bo"} and assigned(*voices, cosine=0.8) == {0: "ana"}


def test_each_person_found_makes_the_rest_easier_to_name():
    faint = {"ana": 4.2, "bo": -4, "cy": -4}
    others = [{"ana": -4, "bo": 9, "cy": -4}, {"ana": -4, "bo": -4, "cy": 9}]
    assert assigned(faint) == {} and assigned(faint, *others) == {0: "ana", 1: "bo", 2: "cy"}
