"""The models: ids in, ids out."""
