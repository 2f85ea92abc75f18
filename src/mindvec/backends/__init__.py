"""The back ends, which take the training steps, and what they share."""
