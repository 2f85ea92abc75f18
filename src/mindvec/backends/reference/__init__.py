"""What every back end must compute, in plain numpy. Only tests and device checks run it."""
