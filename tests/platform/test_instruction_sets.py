"""The core sees the same processor as NumPy does."""

import sys

import numpy as np
import pytest

from hebbpca import _core


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS turns AVX-512 on at its first use")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 keeps its findings elsewhere")
def test_the_widest_kernels_are_chosen():
    has = np._core._multiarray_umath.__cpu_features__.get
    expected = "avx512" if has("AVX512BW") else "avx2" if has("AVX2") else "portable"
    assert _core.best_isa().name == expected
    has_pairs = has("AVX512VNNI") if expected == "avx512" else expected == "avx2"
    assert _core.active_isa_multiplies_pairs() == has_pairs
