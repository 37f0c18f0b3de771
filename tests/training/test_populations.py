"""The fit must see the ratios that a gallery would give."""

import numpy as np
import pytest

from streamid import load_config
from streamid.engine.loading import load_calibration, load_pipeline
from streamid.scoring.caution import shipped_policy
from streamid.scoring.gallery import Gallery
from streamid.training.caution.fit import NO_CAUTION
from streamid.training.caution.populations import population
from streamid.training.caution.rates import rates
from streamid.training.channels import sped_up
from streamid.training.hearing import hear
from tests.support import speech


def test_a_simulated_store_scores_as_a_gallery_of_its_people():
    pipeline = load_pipeline(settings := load_config().recognition)
    calibration = load_calibration(settings, pipeline.ensemble)

    def heard(number, part):
        samples = speech(("ana", "bo", "stranger")[number % 3], part)[:160_000]
        return hear(pipeline, sped_up(samples, 0.9 + number / 50), 16_000)

    enrolled = {str(number): heard(number, "enroll") for number in range(12)}
    looks = [heard(number, "turn1") for number in range(12)]
    tests = [(name, [look]) for name, look in zip(enrolled, looks, strict=True)]
    found = population(pipeline, calibration, ("none", "demo"), enrolled, tests)
    nobody = Gallery(pipeline.ensemble, calibration, {})
    for size in (1, 2, 10):
        store = next(found.stores(size, np.random.default_rng(0)))
        scored = nobody.of_voices({str(i): enrolled[str(i)] for i in store}).score(looks)
        _, lowered = found.judged(store, shipped_policy())
        assert lowered == pytest.approx(np.array([scores.llrs for scores in scored]), abs=0.01)

    cautious, unaided = (
        rates(found, policy, np.random.default_rng(0), 10) for policy in (shipped_policy(), NO_CAUTION)
    )
    assert cautious.false_accepts < unaided.false_accepts
