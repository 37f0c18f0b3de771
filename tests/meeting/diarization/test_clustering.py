import numpy as np
import pytest

from streamid.meeting.diarization.clustering import FREE, cluster, nearest, totals
from streamid.meeting.diarization.priors import IN_MONOLOGUES, PRIORS
from streamid.meeting.diarization.similarity import llr, llr_of_cosine, purity
from tests.meeting.diarization.support import TRAITS, Room, scales


def same_partition(found, truth):
    return len(set(zip(found.tolist(), truth, strict=True))) == len(set(truth)) == found.max() + 1


def test_the_expected_cosines_of_one_speaker_and_of_two_have_opposite_ratios():
    (scale,) = scales()
    best = purity(scale, 20.0) ** 2
    one, two = (
        llr_of_cosine(scale, best * true, 20.0, 20.0, 0.0) for true in (1 - TRAITS.drift, TRAITS.strangers)
    )
    assert one > 0 and one == pytest.approx(-two)


def test_purity_is_the_cosine_of_a_sum_with_its_speaker():
    room = Room(2)
    sums, weights = room.pieces([0] * 200, blocks=4)
    cosines = sums @ room.people[0] / np.linalg.norm(sums, axis=1)
    assert cosines.mean() == pytest.approx(purity(scales()[0], 4.0), abs=0.01)
    other = room.pieces([1], blocks=4)[0][0]
    assert llr(scales(), sums[0], weights[0], sums[1], weights[1]) > 0
    assert llr(scales(), sums[0], weights[0], other, weights[1]) < 0


@pytest.mark.parametrize("people", [1, 2, 7])
@pytest.mark.parametrize("seed", range(3))
def test_the_number_of_people_is_found(people, seed):
    truth = [*range(people)] * 5 + [0] * 30
    assert same_partition(cluster(*Room(people, seed=seed).pieces(truth), scales(), PRIORS), truth)


def test_a_known_count_parts_lookalikes_rather_than_halving_the_talkative():
    room, truth = Room(3, cosine=0.9), [0] * 10 + [1] * 10 + [2] * 80
    room.people[2] = np.eye(192)[9]
    pieces = room.pieces(truth, blocks=30)
    assert cluster(*pieces, scales(), PRIORS).max() == 1
    assert same_partition(cluster(*pieces, scales(), PRIORS, fewest=3, most=3), truth)
    assert cluster(*pieces, scales(), PRIORS, fewest=1, most=1).max() == 0


@pytest.mark.parametrize(
    ("cosine", "blocks", "people"), [(0.84, (900, 300), 1), (0.84, (60, 60), 2), (0.65, (900, 300), 2)]
)
def test_only_someone_who_has_said_much_may_have_two_manners(cosine, blocks, people):
    room = Room(2, cosine)
    sums = np.stack([room.blocks(who, count).sum(0) for who, count in enumerate(blocks)])
    sizes = np.array(blocks, np.float32)[:, None]
    assert cluster(sums, sizes, scales(), PRIORS).max() == 1
    assert cluster(sums, sizes, scales(), PRIORS._replace(**IN_MONOLOGUES), leniency=1).max() + 1 == people


def test_groups_stay_apart():
    groups = np.array([3, 5, *[FREE] * 10])
    found = cluster(*Room(1).pieces([0] * 12), scales(), PRIORS, most=1, groups=groups)
    assert found[0] != found[1] and found.max() == 1


def test_a_misplaced_piece_moves_to_its_speaker():
    truth = np.array([0, 1] * 8)
    sums, weights = Room(2).pieces(truth)
    assert nearest(sums, weights, np.array([1, *truth[1:]]), 2, scales()).tolist() == truth.tolist()
    np.testing.assert_allclose(totals(sums, truth, 2), [sums[::2].sum(0), sums[1::2].sum(0)], atol=1e-5)
