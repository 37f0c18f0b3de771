from statistics import NormalDist
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from streamid import Recognizer
from streamid.audio import files
from streamid.scoring.calibration import BandCalibration
from streamid.scoring.caution import Caution, Comparison, shipped_policy
from streamid.scoring.gallery import Scores
from streamid.scoring.peers import Peers
from streamid.tasks.looks import Looks
from streamid.training.hearing import hear
from tests.support import SHARED, needs_shared, recording

CALIBRATION = BandCalibration(
    slopes=((1, 2, 0),), offset=(0, -9, 0), threshold_offset=2, single_look_offset=3
)


def likeness_among(people, mean, rng):
    among = np.triu(rng.normal(mean, 1.5, (people, people)), 1)
    return (among + among.T + 40 * np.eye(people)).astype(np.float32)


@given(
    st.integers(1, 40), st.floats(-3, 8), st.sampled_from(list(shipped_policy().rows)), st.integers(0, 1000)
)
def test_caution_only_lowers_ratios_and_keeps_their_order(people, shared, view, seed):
    rng = np.random.default_rng(seed)
    among = [likeness_among(people, shared, rng) for _ in range(2)]
    enrolled = rng.normal(shared, 3, people).astype(np.float32)
    caution = Caution(shipped_policy(), view, CALIBRATION, [2.4], enrolled, among)
    llrs, *by_model = rng.normal(shared, 8, (5, 5, people)).astype(np.float32)
    seconds, unfamiliarity = rng.uniform([[0], [-5]], 20, (2, 5)).astype(np.float32)
    signs = caution.signs(Comparison(llrs, seconds, unfamiliarity, by_model[:2], by_model[2:]))
    lowered, higher = (caution(own, signs, np.arange(people)[None]) for own in (llrs, llrs + 1))
    assert (lowered <= llrs).all() and (higher >= lowered).all()


@pytest.mark.parametrize(("lowered", "offset"), [(0, 3), (1.5, 3), (2, 2.5), (9, 2)])
def test_one_look_loses_its_discount_where_much_caution_is_needed(lowered, offset):
    llrs, gallery = np.array([5, 4], np.float32), SimpleNamespace(position=["ana", "bo"].index)
    scores = Scores(gallery, llrs, 2, 3, plain_llrs=llrs + np.array([0, lowered], np.float32))
    assert scores.naming_threshold("bo", 0.01) == pytest.approx(np.log(100) - offset)
    assert scores.naming_threshold("ana", 0.01) == pytest.approx(np.log(100) - 3)


def test_a_person_is_measured_against_the_highest_of_the_others():
    scores = np.random.default_rng(0).normal(1, 0.5, (4, 16)).astype(np.float32)
    expected = np.mean([-NormalDist().inv_cdf((rank - 0.375) / 15.25) for rank in (1, 2, 3)])
    naive = [[np.sort(np.delete(row, i))[-3:].mean() - expected for i in range(16)] for row in scores]
    np.testing.assert_allclose(Peers(np.zeros(16, np.float32)).score_excess(scores), naive, atol=1e-5)


@pytest.mark.parametrize("spread", [1, 4])
def test_many_peers_show_how_widely_impostors_spread(spread):
    llrs = np.random.default_rng(0).normal(-3, spread, (200, 200)).astype(np.float32)
    llrs[::2, 0] = 30  # half of the tests are of someone enrolled
    assert Peers(np.zeros(200)).tail_spread(llrs).mean() == pytest.approx(spread, rel=0.15)


def test_one_recording_under_two_names_is_not_its_own_peer():
    among = likeness_among(6, 0, np.random.default_rng(0))
    twice = [0, 0, 1, 2, 3, 4, 5]
    once, doubled = Peers(np.zeros(6), [among]), Peers(np.zeros(7), [among[np.ix_(twice, twice)]])
    assert (doubled.count, doubled.overall) == (once.count, once.overall)
    np.testing.assert_array_equal(doubled.nearest, once.nearest[twice])


@pytest.mark.parametrize("voice", ["ana", "bo", "stranger"])
def test_the_only_person_enrolled_is_known_by_their_own_enrolment(tmp_path, voice):
    with Recognizer(tmp_path / "a.db") as recognizer:
        recognizer.enroll(voice, path := recording(voice, "enroll"))
        assert recognizer.identify(path).speaker == voice
        assert list(recognizer.label(path).seconds) == [voice]


@needs_shared
@pytest.mark.parametrize("rate", [16_000, 8000])
def test_people_who_share_a_real_microphone_are_not_taken_for_each_other(master_store, rate):
    with Recognizer(master_store) as recognizer:
        enrolled, calls = {}, {}
        for path in sorted((SHARED / "speech" / "an4").iterdir())[::4]:
            audio = soxr.resample(files.read(path, 16_000), 16_000, rate)
            if len(audio) >= 24 * rate:
                enrolled[path.stem] = hear(recognizer.pipeline, audio[: -10 * rate][: 16 * rate], rate)
                hear(recognizer.pipeline, audio[-10 * rate :], rate, looks := Looks(None))
                calls[path.stem] = [look for look in looks.sums if look.seconds >= 1]
        gallery = recognizer.gallery.of_voices(enrolled)
    scored = [gallery.score(looks) for looks in calls.values()]
    threshold, genuine = scored[0][0].threshold(0.01), np.eye(len(calls), dtype=bool)
    accepted = np.array([np.max([look.llrs for look in own], 0) for own in scored]) >= threshold
    unaided = np.array([np.max([look.plain.llrs for look in own], 0) for own in scored]) >= threshold
    assert unaided[~genuine].mean() > 0.1
    assert accepted[~genuine].mean() < 0.02 and accepted[genuine].mean() >= 0.85

    alone = [gallery.of_voices({name: voice}) for name, voice in enrolled.items()]
    best = [[max(look.llrs[0] for look in one.score(looks)) for one in alone] for looks in calls.values()]
    accepted = np.array(best) >= threshold
    assert accepted[~genuine].mean() < 0.035 and accepted[genuine].mean() >= 0.85
