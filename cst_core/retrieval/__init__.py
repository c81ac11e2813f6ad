"""Scores as inner products of quantised vectors, and the search for the best of them."""
