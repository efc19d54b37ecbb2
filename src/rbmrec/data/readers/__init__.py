"""Table readers. The stages, in order, are the modules `files`, `layout`, `parser`, `values` and `tables`."""
