"""The SkipGram cell and its losses."""
