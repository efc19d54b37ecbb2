"""Ratings and groups as sparse matrices, with their readers, their splits and the public data sets."""
