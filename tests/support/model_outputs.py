"""The outputs of a model fitted to the synthetic club in `examples/`, through documented queries only."""

import numpy as np

import rbmrec

USERS = ["ann", "bo", "dee", "nobody"]
ITEMS = [101, 103, 110, 125, 132, 140, 999]
HISTORY_ITEMS = [101, 104, 132]
PARTIES = [["ann", "bo"], ["ann", "dee"], ["dee"]]
FEATURE_LAYERS = {
    "user": ["user"],
    "item": ["item"],
    "hybrid": ["user", "item"],
    "neighborhood": ["item"],
    "one-class": ["comprehensive"],
    "dlgr": ["member", "individual", "collective", "comprehensive"],
}


def collect_outputs(model):
    """Return a dict from a query's name to its result: an array, or a frame for a top-N list."""
    outputs = {}
    for query_id in model.who.labels[[0, 1, -1]].tolist():
        outputs[f"recommend {query_id}"] = model.recommend(query_id, n=1000)
    if model.name in ("ordinal", "user", "neighborhood"):
        ratings = dict(zip(HISTORY_ITEMS, [5, 4, 1], strict=True))
        outputs["history of ratings"] = model.recommend(history=ratings, n=1000)
        outputs["history of items"] = model.recommend(history=HISTORY_ITEMS, n=1000)
    if model.name in ("group", "dlgr"):
        for party in PARTIES:
            outputs[f"party {'+'.join(party)}"] = model.recommend(party=party, n=1000)
    for layer in FEATURE_LAYERS.get(model.name, []):
        outputs[f"features {layer}"] = np.asarray(model.features(layer))
    if model.name in ("user", "item", "hybrid", "neighborhood"):
        is_hybrid_source = getattr(model, "source", None) == "hybrid"
        for side in FEATURE_LAYERS["hybrid" if is_hybrid_source else model.name]:
            rbm = model.machine(side)
            outputs[f"weights {side}"] = rbm.weights
            outputs[f"hidden bias {side}"] = rbm.hidden_bias
    return outputs | collect_predictions(model)


def collect_predictions(model):
    """Return the predictions for all pairs of USERS and ITEMS, each of which ends with an unknown id."""
    users = np.repeat(USERS, len(ITEMS))
    items = np.tile(ITEMS, len(USERS))
    try:
        outputs = {"predict": model.predict(users, items)}
    except rbmrec.InputError:  # a group model, or one fitted without rating values
        return {}
    outputs["predict_stars"] = model.predict_stars(users, items)
    outputs["falls_back"] = model.falls_back(users, items).astype(float)
    if model.name == "ordinal":
        probabilities = model.probabilities(users, items)
        outputs["probabilities"] = probabilities.to_numpy()
        outputs["levels"] = probabilities.columns.to_numpy()
    return outputs


def serialize_outputs(outputs):
    """Return `outputs` in the form of the JSON files in `tests/models/saved`."""
    serialized = {}
    for name, output in outputs.items():
        if isinstance(output, np.ndarray):
            serialized[name] = output.astype(float).round(6).tolist()
        else:
            serialized[name] = {
                "who": output["who"].unique().tolist(),
                "item": output["item"].tolist(),
                "score": output["score"].round(6).tolist(),
            }
    return serialized
