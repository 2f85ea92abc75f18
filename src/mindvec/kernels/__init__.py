"""The native kernels, their binding, and the numpy reference that specifies them."""
