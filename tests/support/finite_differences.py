"""Numerical gradients of a function of a dataclass of arrays."""

import numpy as np

from rbmrec.nn.optimizers import iterate_arrays, map_arrays

STEP_SIZE = 1e-5


def assert_gradient_matches_finite_differences(gradient, function, parameters):
    """Compare each array of `gradient` with the central differences of `function` at `parameters`."""
    perturbed = map_arrays(lambda array: array.astype(float), parameters)
    assert type(gradient) is type(parameters)
    for name, array in zip(vars(perturbed), iterate_arrays(perturbed), strict=True):
        expected = np.empty(array.shape)
        for index, value in np.ndenumerate(array.copy()):
            array[index] = value + STEP_SIZE
            upper = function(perturbed)
            array[index] = value - STEP_SIZE
            lower = function(perturbed)
            array[index] = value
            expected[index] = (upper - lower) / (2 * STEP_SIZE)
        np.testing.assert_allclose(getattr(gradient, name), expected, rtol=0, atol=1e-4, err_msg=name)
