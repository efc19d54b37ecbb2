"""The group baselines learn from real data."""

import pytest

from rbmbook.group_comparison import fit_model, load_split
from rbmbook.requirements import find_missing_requirement

RANDOM_HIT_RATE = 10 / 101


@pytest.mark.slow
@pytest.mark.parametrize(("baseline", "settings"), [("ALS", {"factors": 8}), ("EASE", {"penalty": 10})])
def test_group_baseline_beats_random_ranking(baseline, settings):
    if reason := find_missing_requirement(["mafengwo"]):
        pytest.skip(reason)
    split = load_split("mafengwo", fold=0)
    model = fit_model(baseline, split, seed=0, **settings)
    actual_hit_rate = split.evaluate(model)["HR@10"].mean()
    assert actual_hit_rate > 1.5 * RANDOM_HIT_RATE
