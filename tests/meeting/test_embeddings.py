import numpy as np

from streamid.meeting.embeddings import Embeddings, product_of_sums
from streamid.meeting.similarity import llr, sameness

SIZES = (5, 40)


def test_products_follow_their_embeddings_through_sums_and_reused_slots():
    rng = np.random.default_rng(0)
    embeddings, plain = Embeddings(np.cumsum([0, *SIZES]), 6), {}
    for _ in range(200):
        if len(plain) < 6:
            # A narrow band's part may be shorter than its place.
            parts = [rng.normal(size=size - rng.integers(2)).astype(np.float32) for size in SIZES]
            length = rng.uniform(0.1, 2)
            plain[embeddings.put(parts, length)] = [
                np.pad(part, (0, size - len(part))) * length / np.linalg.norm(part)
                for part, size in zip(parts, SIZES, strict=True)
            ]
            continue
        slot, other = rng.permutation(6)[:2].tolist()
        embeddings.add(slot, 0.9, other)
        embeddings.free(other)
        plain[slot] = [0.9 * own + more for own, more in zip(plain[slot], plain.pop(other), strict=True)]
        slots = rng.permutation(list(plain))
        for model, products in enumerate(embeddings.products):
            some, others = (sum(plain[slot][model] for slot in side) for side in (slots[:3], slots[2:]))
            assert np.isclose(product_of_sums(products, slots[:3], slots[2:]), some @ others, atol=1e-4)


def test_the_expected_cosines_of_one_speaker_and_of_two_are_the_ends_of_the_scale():
    noise, selves, strangers = 2.0, 0.95, 0.3
    scale, purity = np.array([noise, 0, selves, strangers, 80]), 8 / (8 + noise)
    one, two = purity * selves, purity * strangers
    assert llr(scale, one, 8.0, 8.0) > 0
    assert np.isclose(llr(scale, one, 8.0, 8.0), -llr(scale, two, 8.0, 8.0))
    products = np.array([[[1, one, two], [one, 1, two], [two, two, 1]]])
    same = sameness(scale[None], products, np.arange(3), np.full(3, 8.0))
    assert np.allclose(same, [[0, 1, 0], [0, 0, 0], [0, 0, 0]])
