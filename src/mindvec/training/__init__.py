"""One training loop, and the engines that supply its step."""
