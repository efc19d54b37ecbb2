import pandas as pd

from rbmbook.display import format_markdown_table, get_model_style
from rbmrec.models.registry import MODEL_REGISTRY

CLASS_NAMES = {
    "ordinal": "OrdinalRBM",
    "user": "UserRBM",
    "item": "ItemRBM",
    "hybrid": "HybridRBM",
    "neighborhood": "NeighborhoodRBM",
    "group": "GroupRBM",
    "one-class": "OneClassRBM",
    "dlgr": "DLGR",
}


def test_every_registered_model_has_style():
    assert MODEL_REGISTRY.keys() == CLASS_NAMES.keys()


def test_model_style_is_same_for_all_names_of_model():
    for name, class_name in CLASS_NAMES.items():
        assert get_model_style(name) == get_model_style(f"Real {class_name}, tuned")
    assert get_model_style("I-RBM+INB") != get_model_style("I-RBM") != get_model_style("UI-RBM")


def test_markdown_table_keeps_index_and_formats_each_column():
    frame = pd.DataFrame({"n": [1200, 3], "MAE": [0.7, None]}, index=pd.Index(["a|b", "c"], name="model"))
    assert format_markdown_table(frame, {"MAE": 2}).splitlines() == [
        "| model | n | MAE |",
        "| :-- | --: | --: |",
        r"| a\|b | 1,200 | 0.70 |",
        "| c | 3 |  |",
    ]
