"""Turns text into a vocabulary and a stream of word ids."""
