import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from streamid import AudioFormat, Identify, Recognizer, Verify
from streamid.compute.order import highest
from streamid.engine.stream import Stream
from streamid.frontend.bands import Band
from streamid.models.protocol import SpeakerModel
from streamid.scoring import gallery, panels
from streamid.tasks.identify import IdentifyWhole
from streamid.training.hearing import hear
from tests.support import speech, upsampled_call

TALK = ["ana", "bo", "stranger"]


@pytest.fixture(scope="module")
def crowd(master_store):
    """A recognizer, and the same 50 people scored in full and by shortlist. Some have only called."""
    with Recognizer(master_store) as recognizer, pytest.MonkeyPatch.context() as patch:
        voices = {name: hear(recognizer.pipeline, speech(name, "enroll"), 16_000) for name in ("ana", "bo")}
        for number, speed in enumerate([*np.linspace(0.6, 0.85, 24), *np.linspace(1.15, 1.5, 24)]):
            samples = soxr.resample(speech(TALK[number % 3], "enroll")[:64_000], 16_000 * speed, 16_000)
            voices[str(number)] = hear(
                recognizer.pipeline, samples if number % 5 else upsampled_call(samples), 16_000
            )
        patch.setattr(panels, "_MOST_COMPARED", 0)  # as in any crowd
        exhaustive = recognizer.gallery.of_voices(voices)
        patch.setattr(gallery, "LARGEST_EXHAUSTIVE", 0)
        yield recognizer, exhaustive, recognizer.gallery.of_voices(voices)


def both_ways(crowd, make_task, audio):
    recognizer, *galleries = crowd
    for people in galleries:
        (task := make_task()).start(people, recognizer.config)
        yield Stream(recognizer.pipeline, task, AudioFormat(encoding="f32le"), lambda p=people: p).play(audio)


@pytest.mark.parametrize("line", [np.asarray, upsampled_call], ids=["wide", "narrow"])
@pytest.mark.parametrize("candidates", [None, ["bo", *map(str, range(30))]])
def test_a_shortlist_gives_the_same_identities(crowd, line, candidates):
    audio = [line(speech(voice, "turn1")) for voice in TALK]
    full, short = both_ways(crowd, lambda: Identify(candidates, top=1), audio)
    assert [(e.status, e.speaker) for e in short] == [(e.status, e.speaker) for e in full]
    assert "bo" in {event.speaker for event in short}


def test_only_a_few_are_scored_unless_asked_for(crowd):
    recognizer, exhaustive, shortlisted = crowd
    voice = hear(recognizer.pipeline, speech("bo", "turn1"), 16_000)
    (full,), (short,) = exhaustive.score([voice]), shortlisted.score([voice])
    unscored = np.flatnonzero(np.isinf(short.llrs))
    assert 50 - 2 * 16 <= len(unscored) < 50 - 16  # a list for each band
    name = shortlisted.names[unscored[0]]
    assert short.llr(name) == pytest.approx(full.llr(name), abs=0.05)
    (everyone,), (asked,) = both_ways(crowd, lambda: IdentifyWhole(top=0), [speech("bo", "turn1")])
    assert asked.scores == pytest.approx(everyone.scores, abs=0.3)


def test_a_claim_is_scored_though_it_is_on_no_shortlist(crowd):
    full, short = both_ways(crowd, lambda: Verify("47"), [speech("bo", "turn1")])
    assert [e.llr for e in short] == pytest.approx([e.llr for e in full], abs=0.3)


@pytest.mark.parametrize("band", Band)
def test_the_gmm_scores_packed_pairs_as_any_model_would(crowd, band):
    pipeline = crowd[0].pipeline
    model, span = pipeline.ensemble.models[1], pipeline.ensemble.spans[band][1]
    statistics = np.stack([hear(pipeline, speech(v, "turn1"), 16_000).vectors[band][span] for v in TALK])
    profiles = model.profiles(statistics, band)
    scored_each, people = np.array([2, 0, 0, 1]), [1, 1, 2, 0]
    packed = [model.pack(profiles, band)[i] for i in people]
    exact = model.scorer(profiles, band)(statistics)[scored_each, people]
    for scorer in (model.pair_scorer(statistics, band), SpeakerModel.pair_scorer(model, statistics, band)):
        np.testing.assert_allclose(scorer(scored_each, packed), exact, atol=0.05)


@given(st.lists(st.integers(-50, 50), max_size=300), st.integers(1, 70))
def test_the_highest_are_those_of_a_stable_sort(values, count):
    values = np.array(values * 3, np.float32)
    assert highest(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()
