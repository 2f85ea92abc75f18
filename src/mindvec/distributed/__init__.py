"""Training on several ranks: starting them, and keeping their tables in step."""
