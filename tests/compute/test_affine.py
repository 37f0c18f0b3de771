import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamid.compute.affine import Affine


@given(st.integers(0, 300), st.integers(1, 70), st.integers(1, 70))
def test_equals_a_matrix_product_whatever_the_batch(rows, inputs, outputs):
    rng = np.random.default_rng(0)
    x, weight, bias = (
        rng.standard_normal(s, np.float32) for s in ((rows, inputs), (outputs, inputs), outputs)
    )
    affine = Affine(weight, bias)
    np.testing.assert_allclose(affine(x), x.astype(float) @ weight.T + bias, atol=1e-4)
    np.testing.assert_array_equal(affine(x[rows // 2 :]), affine(x)[rows // 2 :])


@given(st.integers(1, 100), st.integers(1, 70), st.integers(1, 70))
def test_a_coarse_product_is_within_the_rounding_of_its_factors(rows, inputs, outputs):
    rng = np.random.default_rng(0)
    x, weight = (rng.standard_normal(shape, np.float32) for shape in ((rows, inputs), (outputs, inputs)))
    affine = Affine(weight, coarse=True)
    lengths = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(weight, axis=1))
    assert (abs(affine(x) - x.astype(float) @ weight.T) <= inputs**0.5 / 32_000 * lengths).all()
    np.testing.assert_array_equal(affine(x[rows // 2 :]), affine(x)[rows // 2 :])


def test_a_coarse_product_does_not_overflow():
    for x in (
        np.ones((1, 12_288), np.float32),
        np.eye(1, 12_288, dtype=np.float32),
        np.zeros((1, 2), np.float32),
    ):
        np.testing.assert_allclose(Affine(-1e6 * x, coarse=True)(x), -1e6 * x @ x.T, rtol=0.005)


def test_on_a_processor_without_wide_vectors(tmp_path):
    program = (
        "import numpy as np; from streamid.compute.affine import Affine, _AVX512;"
        "x = np.random.default_rng(0).random((37, 21), np.float32);"
        "assert not _AVX512 and np.allclose(Affine(x)(x), x @ x.T, atol=1e-4)"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | generic, check=True)
