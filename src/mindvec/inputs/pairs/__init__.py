"""Pairs of texts, or texts with labels, as a kind of input."""
