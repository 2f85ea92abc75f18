"""Builds a run's recommender, and writes tables of recommendations."""
