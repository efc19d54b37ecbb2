import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from rbmbook.ease import compute_ease_scores


@pytest.mark.parametrize("shape", [(5, 8), (8, 5)])
def test_ease_scores_match_ridge_regression_on_other_items(shape):
    rng = np.random.default_rng(0)
    item_count = shape[1]
    train = rng.poisson(0.7, shape)
    queries = rng.poisson(0.7, (3, item_count))
    actual = compute_ease_scores(csr_array(train), csr_array(queries), penalty=2.0)
    for item in range(item_count):
        ridge = Ridge(2.0, fit_intercept=False).fit(np.delete(train, item, axis=1), train[:, item])
        expected = ridge.predict(np.delete(queries, item, axis=1))
        assert actual[:, item] == pytest.approx(expected)
