from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from rbmrec.linalg import blas
from rbmrec.linalg.threads import limit_threads


@pytest.mark.parametrize("shape", [(7, 4, 5), (2, 4, 9), (1, 3, 1)])
def test_multiply_parallel_matches_matmul(shape, monkeypatch):
    monkeypatch.setattr(blas, "_MIN_MULTIPLICATIONS_PER_THREAD", 1)
    rng = np.random.default_rng(0)
    left = rng.normal(size=shape[:2])
    right = rng.normal(size=shape[:0:-1]).T
    with limit_threads(3):
        actual = blas.multiply_parallel(left, right)
    np.testing.assert_allclose(actual, left @ right)


def test_limit_blas_threads_restores_setting_after_overlapping_holders():
    libraries = ThreadpoolController().select(user_api="blas")

    def get_counts():
        return [library.num_threads for library in libraries.lib_controllers]

    with libraries.limit(limits=3), ThreadPoolExecutor(1) as other_thread:
        expected = get_counts()
        other_limit = blas.limit_blas_threads()
        with blas.limit_blas_threads():
            other_thread.submit(other_limit.__enter__).result()
        assert all(library.num_threads == 1 for library in blas._find_blas_libraries(False))
        other_thread.submit(other_limit.__exit__, None, None, None).result()
        assert get_counts() == expected
