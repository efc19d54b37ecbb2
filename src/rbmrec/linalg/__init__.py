"""Sparse and dense linear algebra on float32 arrays. This package knows no model."""
