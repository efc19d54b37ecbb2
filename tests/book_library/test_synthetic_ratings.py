"""The generators of the speed experiments' inputs."""

import pytest

from rbmbook.synthetic_ratings import generate_long_tailed_ratings, generate_memberships


def test_long_tailed_ratings_are_distinct_and_cover_all_ids():
    ratings = generate_long_tailed_ratings(30, 50, 200)
    assert len(ratings) == len(ratings.drop_duplicates(["user", "item"])) == 200
    assert set(ratings["user"]) == set(range(30))
    assert set(ratings["item"]) == set(range(50))
    assert ratings["rating"].between(1, 5).all()


@pytest.mark.parametrize("rating_count", [4, 16])
def test_long_tailed_ratings_reject_impossible_count(rating_count):
    with pytest.raises(ValueError, match=f"rating_count={rating_count}"):
        generate_long_tailed_ratings(3, 5, rating_count)


def test_memberships_have_one_to_three_given_users():
    user_ids = ["ann", "bo", "cy", "dee"]
    memberships = generate_memberships(user_ids, 20)
    assert set(memberships["group"]) == set(range(20))
    assert set(memberships["user"]) <= set(user_ids)
    assert memberships["group"].value_counts().max() == 3
    assert not memberships.duplicated().any()
