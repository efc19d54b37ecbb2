"""Write the film club's CSV files to this directory. Its users, films and ratings are all synthetic.

Each film has one of four genres. Each user has a latent factor for each genre, and both the probability of
watching a film and its rating grow with its utility. A household chooses by least misery.
"""

from pathlib import Path

import numpy as np
import pandas as pd

TITLES_BY_GENRE = {
    "space": "Orbit of Glass|The Ninth Moon Relay|Cold Star Ferry|Signal from Vesta|Airlock Seven|"
    "The Comet Miners|Gravity Debt|Last Shuttle to Io|A Map of Dark Suns|The Android's Garden",
    "comedy": "My Aunt, the Mayor|Two Left Skis|The Wrong Wedding Cake|Goats on the Payroll|Uncle Overboard|"
    "The Accidental Choir|Picnic Panic|A Llama for Lunch Hour|Sorry, Wrong Castle|The Great Sock Swap",
    "crime": "The Harbour Ledger|Alibi at Dusk|Inspector Marrow|The Fourth Witness Lies|Blackmail Lane|"
    "A Safe in Trieste|The Quiet Forger|Nine Keys, One Body|The Night Tram Case|Cold Evidence Room",
    "romance": "Letters to Ysolde|A Summer in Tavira|The Café by the Locks|Waltz for Two Strangers|"
    "Late Roses|Meet Me at Low Tide|The Second First Date|Paper Lantern Hearts|"
    "One Umbrella|The Long Way to Yes",
}
USERS = """ann bo cy dee eli fay gus hana ivo jo kai lea max nia oli pia quin rui sam tia uma vic wes
xia yan zoe abe bea cal dot ed flo gil hal ida jan kit lou mo ned ola pat ray
sue tom ute val wyn""".split()  # noqa: SIM905
HOUSEHOLDS = """smiths garcias okafors chens novaks patels larsens haddads
rossis kims silvas murphys tanakas webers costas singhs""".split()  # noqa: SIM905

FIRST_ITEM_ID = 101
CHOICES_PER_HOUSEHOLD = 8

rng = np.random.default_rng(0)
output_directory = Path(__file__).parent
films = pd.DataFrame(
    [(title, genre) for genre, titles in TITLES_BY_GENRE.items() for title in titles.split("|")],
    columns=["title", "kind"],
)
films.insert(0, "item", FIRST_ITEM_ID + films.index)
genre_indices, genres = pd.factorize(films["kind"])
household_indices = np.repeat(np.arange(len(HOUSEHOLDS)), [3, 2, 4, 3] * 4)
household_factors = 0.6 * rng.normal(size=(len(HOUSEHOLDS), len(genres)))
user_factors = household_factors[household_indices] + 0.7 * rng.normal(size=(len(USERS), len(genres)))
utility = user_factors[:, genre_indices] + 0.4 * rng.normal(size=len(films))
ratings = np.clip(np.rint(3 + utility + 0.4 * rng.normal(size=utility.shape)), 1, 5).astype(int)
is_watched = rng.random(utility.shape) < 1 / (1 + np.exp(1.6 - 1.5 * utility))

choices = []
for household_index, household in enumerate(HOUSEHOLDS):
    members = np.flatnonzero(household_indices == household_index)
    household_utility = utility[members].min(axis=0) + 0.5 * rng.normal(size=len(films))
    for item_index in np.sort(np.argsort(-household_utility)[:CHOICES_PER_HOUSEHOLD]):
        participants = rng.choice(members, rng.integers(2, len(members) + 1), replace=False)
        is_watched[participants, item_index] = True
        choices += [
            {"group": household, "item": FIRST_ITEM_ID + item_index, "rating": rating}
            for rating in ratings[participants, item_index]
        ]

user_indices, item_indices = np.nonzero(is_watched)
tables = {
    "films": films,
    "ratings": pd.DataFrame(
        {
            "user": np.array(USERS)[user_indices],
            "item": FIRST_ITEM_ID + item_indices,
            "rating": ratings[user_indices, item_indices],
        }
    ),
    "members": pd.DataFrame({"group": np.array(HOUSEHOLDS)[household_indices], "user": USERS}),
    "choices": pd.DataFrame(choices),
    "newcomer": pd.DataFrame({"item": [101, 104, 107, 132], "rating": [5, 5, 4, 1]}),
    "pairs": pd.DataFrame({"user": ["ann", "ann", "bo", "stranger"], "item": [103, 125, 103, 103]}),
}
for name, frame in tables.items():
    frame.to_csv(output_directory / f"{name}.csv", index=False, lineterminator="\n")
