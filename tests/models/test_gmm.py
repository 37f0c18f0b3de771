import numpy as np
import pytest

from streamid import load_config
from streamid.compute.arrays import load_arrays
from streamid.engine.loading import load_pipeline
from streamid.frontend.bands import Band
from streamid.models.gmm import RELEVANCE
from streamid.training.hearing import hear
from tests.support import speech


@pytest.mark.parametrize("band", Band)
def test_scores_match_naive_maths(band):
    settings = load_config("gmm").recognition
    pipeline, arrays = load_pipeline(settings), load_arrays(settings.file(f"gmm-{band}.npz"))
    voices = [("ana", "enroll"), ("bo", "enroll"), ("ana", "turn1")]
    statistics = np.stack([hear(pipeline, speech(*voice), 16_000).vectors[band] for voice in voices])

    def vector(statistics):
        counts, sums = np.hsplit(statistics.reshape(len(arrays["means"]), -1).astype(float), [1])
        adapted = (sums + RELEVANCE * arrays["means"]) / (counts + RELEVANCE)
        shift = ((adapted - arrays["means"]) / np.sqrt(arrays["variances"] / (counts + RELEVANCE))).ravel()
        centred = shift / np.linalg.norm(shift) - arrays["centre"]
        centred -= arrays["channels"].T @ (arrays["channels"] @ centred)
        return centred / np.linalg.norm(centred)

    def deviation(unit):
        return np.sqrt(np.r_[(arrays["voices"] @ unit) ** 2, 1] @ arrays["spreads"])

    *enrolled, test = map(vector, statistics)
    expected = [person @ test * (0.5 / deviation(person) + 0.5 / deviation(test)) for person in enrolled]
    (model,) = pipeline.ensemble.models
    scores = model.scorer(model.profiles(statistics[:2], band), band)(statistics[2:])
    np.testing.assert_allclose(scores[0], expected, atol=0.02)
