"""Fitting the combined score on links that its signals did not see."""
