import numpy as np

from streamid.compute.arrays import unit_rows
from streamid.models.cosine import NEAREST_SHARE, CosineBackEnd, cosine_scorer


def test_scores_match_naive_adaptive_normalisation():
    rng = np.random.default_rng(0)
    shapes = [8, (8, 8), (500, 8), (3, 8), (2, 8)]
    centre, whitening, cohort, enrolled, tests = (rng.standard_normal(s, np.float32) / 4 for s in shapes)
    cohort = unit_rows(cohort)

    def standardised(ours, theirs):
        ours, theirs = (unit_rows((unit_rows(x) - centre) @ whitening.T) for x in (ours, theirs))
        nearest = np.sort(ours @ cohort.T)[:, -int(500 * NEAREST_SHARE) :]
        return (ours @ theirs.T - nearest.mean(1, keepdims=True)) / nearest.std(1, keepdims=True)

    back_end = CosineBackEnd(centre, whitening, cohort)
    scores = cosine_scorer(back_end.profiles(enrolled))(back_end.profiles(tests))
    np.testing.assert_allclose(
        scores, (standardised(tests, enrolled) + standardised(enrolled, tests).T) / 2, rtol=0.01
    )
