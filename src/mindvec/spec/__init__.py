"""Resolves what the user asked for into what a run does."""
