"""The embeddings of one meeting's voices and latest blocks, and their products with each other.

Embeddings are long, so each is multiplied out once. Sums of them are compared through those products.
"""

import math

import numpy as np

from streamid.compute.arrays import Bools, Doubles, Floats, Ints
from streamid.compute.jit import kernel


class Embeddings:
    """Each lies in a numbered slot, and has one part for each model."""

    def __init__(self, part_edges: Ints, slots: int) -> None:
        self._edges = part_edges
        # The lowest free slot is always taken, so most of these rows never take up memory.
        self._vectors = np.empty((slots, part_edges[-1]), np.float32)
        self._taken = np.zeros(slots, np.bool_)
        self.products = np.zeros((len(part_edges) - 1, slots, slots))
        """[models, slots, slots]."""

    def put(self, parts: list[Floats], length: float) -> int:
        """Scale each part to this length, and give their slot. With no parts, the embedding is zero."""
        slot = int(self._taken.argmin())
        self._taken[slot] = True
        self._vectors[slot] = 0
        for start, part in zip(self._edges.tolist(), parts, strict=False):
            self._vectors[slot, start : start + len(part)] = part
        _scale_and_multiply(self._vectors, self._edges, self._taken, self.products, slot, length)
        return slot

    def add(self, slot: int, keep: float, other: int) -> None:
        """Scale an embedding by `keep`, then add the other."""
        _scale_and_add(self._vectors, self.products, slot, keep, other)

    def free(self, slot: int) -> None:
        self._taken[slot] = False


@kernel
def product_of_sums(products: Doubles, some: Ints, others: Ints) -> float:
    """From one model's products, that of the sums of two lists of slots."""
    total = 0.0
    for one in some:
        for other in others:
            total += products[one, other]
    return total


@kernel
def _scale_and_multiply(
    vectors: Floats, edges: Ints, taken: Bools, products: Doubles, slot: int, length: float
) -> None:
    for model in range(len(products)):
        start, end = edges[model], edges[model + 1]
        own = vectors[slot, start:end]
        scale = np.float32(length / math.sqrt(_product(own, own) + 1e-24))
        for i in range(len(own)):
            own[i] *= scale
        for other in range(len(taken)):
            product = _product(own, vectors[other, start:end]) if taken[other] else 0.0
            products[model, slot, other] = products[model, other, slot] = product


@kernel
def _product(one: Floats, other: Floats) -> float:
    total = np.float32(0)
    for i in range(len(one)):
        total += one[i] * other[i]
    return float(total)


@kernel
def _scale_and_add(vectors: Floats, products: Doubles, slot: int, keep: float, other: int) -> None:
    own, more = vectors[slot], vectors[other]
    for i in range(len(own)):
        own[i] = np.float32(keep) * own[i] + more[i]
    for table in products:
        for i in range(len(table)):
            table[slot, i] = keep * table[slot, i] + table[other, i]
        for i in range(len(table)):
            table[i, slot] = keep * table[i, slot] + table[i, other]
