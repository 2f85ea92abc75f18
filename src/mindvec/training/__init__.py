"""The training loop, with what comes before it and between its steps."""
