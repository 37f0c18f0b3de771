from types import SimpleNamespace

import numpy as np

from streamid.meeting.matching import Matcher
from streamid.scoring.gallery import Scores
from streamid.tasks.ranking import Candidates


def named(llrs, seconds=10, held=None, holders=None, guests=0, rate=0.02):
    scores = Scores(SimpleNamespace(names=tuple(llrs)), np.array(list(llrs.values()), np.float32), 1.0, 2.5)
    match = Matcher(Candidates(None), rate).best(scores, seconds, held, holders or {}, guests)
    return match.name if match and match.convincing else None


def test_nobody_is_named_from_an_empty_gallery_or_between_two_close_voices():
    assert named({}) is None
    assert named({"ana": 9, "bo": 8.9}) is None
    assert named({"ana": 9, "bo": 6}) == "ana"


def test_more_people_less_speech_or_a_lower_rate_need_more_statistics():
    assert named({"ana": 0}) == "ana"
    assert named({"ana": 0} | {str(absent): -20 for absent in range(50)}) is None
    assert named({"ana": 0}, seconds=0.3) is None
    assert named({"ana": 0}, rate=1e-4) is None


def test_the_last_enrolled_person_is_named_sooner_among_colleagues_than_among_guests():
    llrs, colleagues = {"ana": -4, "bo": -20, "cy": -20, "di": -20}, {"bo": 9, "cy": 9, "di": 9}
    assert named(llrs, holders=colleagues) == "ana"
    assert named(llrs, holders=colleagues, guests=6) is None


def test_people_outside_a_shortlist_are_never_named():
    unscored = {str(number): -np.inf for number in range(300)}
    holders = dict.fromkeys(list(unscored)[:20], 9.0)
    assert named(unscored | {"ana": 9}, held="0", holders=holders) == "ana"
    assert named(unscored | {"ana": -9}, held="25", holders=holders) is None


def test_a_name_that_fits_another_voice_far_better_is_not_shared():
    assert named({"ana": 7, "bo": -20}, holders={"ana": 20}) is None
    assert named({"ana": 7, "bo": 4}, holders={"ana": 20}) == "bo"
    assert named({"ana": 18, "bo": -20}, holders={"ana": 20}) == "ana"


def test_a_name_holds_where_it_would_not_be_given():
    given, kept = (
        [llr for llr in np.arange(-9, 9, 0.25) if named({"ana": llr}, held=h)] for h in (None, "ana")
    )
    assert -9 < kept[0] < given[0]
