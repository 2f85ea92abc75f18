"""One HTML page about a run or a vector file. The page is self-contained, and works offline."""
