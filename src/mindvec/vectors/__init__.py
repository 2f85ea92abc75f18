"""Word vectors and their files. Nothing here imports MindSpore."""
