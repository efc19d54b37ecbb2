"""Paths in the repository that contains this library."""

from pathlib import Path

_REPOSITORY_ROOT = Path(__file__).resolve().parents[3]


def get_repository_path(*parts: str) -> Path:
    """Return the absolute path of `parts`, which are relative to the repository's root."""
    return _REPOSITORY_ROOT.joinpath(*parts)


def get_book_path(*parts: str) -> Path:
    """Return the absolute path of `parts`, which are relative to the directory `book`."""
    return get_repository_path("book", *parts)
