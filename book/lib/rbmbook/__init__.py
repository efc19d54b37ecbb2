"""The library of the book: experiment runner, claims, protocols, baselines and display."""
