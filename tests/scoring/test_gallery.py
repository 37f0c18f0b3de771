import numpy as np
import pytest
import soxr

from streamid import Recognizer
from streamid.scoring import gallery, panels
from streamid.scoring.voiceprint import Voiceprint, voiceprints
from streamid.training.hearing import hear
from tests.support import speech, upsampled_call


@pytest.fixture(scope="module")
def people(master_store):
    """An empty gallery, twelve voices of which some have only called, and their voiceprints."""
    with Recognizer(master_store) as recognizer:
        voices = []
        for number, speed in enumerate(np.linspace(0.7, 1.4, 12)):
            samples = soxr.resample(
                speech(("ana", "bo")[number % 2], "enroll")[:64_000], speed * 16_000, 16_000
            )
            voices.append(
                hear(recognizer.pipeline, samples if number % 3 else upsampled_call(samples), 16_000)
            )
        return recognizer.gallery.of_voices({}), voices, voiceprints(recognizer.pipeline.ensemble, voices)


def ratios(some, voices):
    return np.array([[scores.llr(name) for name in sorted(some.names)] for scores in some.score(voices)])


def test_a_changed_gallery_scores_as_a_new_one_and_leaves_the_old_alone(people, monkeypatch):
    nobody, voices, prints = people
    monkeypatch.setattr(panels, "_SHARD_BYTES", 30_000)
    monkeypatch.setattr(gallery, "LARGEST_EXHAUSTIVE", 6)
    rng, current, held = np.random.default_rng(0), nobody, {}
    for _ in range(25):
        before, old = ratios(current, voices[:3]), current
        removed = [str(name) for name in rng.integers(12, size=rng.integers(3))]
        put = {str(name): prints[rng.integers(12)] for name in rng.integers(12, size=rng.integers(4))}
        held = {name: one for name, one in held.items() if name not in removed} | put
        current = current.changed(put, removed)
        assert current.names == tuple(held)
        np.testing.assert_allclose(
            ratios(current, voices[:3]), ratios(nobody.changed(held, ()), voices[:3]), atol=0.01
        )
        np.testing.assert_array_equal(ratios(old, voices[:3]), before)


def test_one_change_lays_out_only_its_own_shard(people, monkeypatch):
    nobody, _, prints = people
    monkeypatch.setattr(panels, "_SHARD_BYTES", 60_000)
    monkeypatch.setattr(panels, "_MOST_COMPARED", 50)
    crowd = nobody.changed({str(number): prints[1] for number in range(100)}, ())
    model, unpacked = nobody.ensemble.models[0], []
    unpack = model.unpack
    monkeypatch.setattr(model, "unpack", lambda packed, band: unpacked.extend(packed) or unpack(packed, band))
    crowd.changed({"new": prints[2]}, ["50"])
    assert 0 < len(unpacked) < 30


def test_a_voiceprint_survives_as_bytes_unless_damaged(people):
    nobody, voices, prints = people
    data = prints[1].to_bytes()
    both = [nobody.changed({"a": one}, ()) for one in (prints[1], Voiceprint.from_bytes(data))]
    np.testing.assert_array_equal(*(ratios(one, voices) for one in both))
    assert Voiceprint.from_bytes(data[:-1]) is Voiceprint.from_bytes(None) is None
