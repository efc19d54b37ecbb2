"""Reading the result files that the book's experiments write."""
