"""Downstream probes: a light head on the vectors, scored on labelled data that it has not seen."""
