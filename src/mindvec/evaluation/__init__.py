"""Scoring vectors against human judgements. Nothing here imports MindSpore."""
