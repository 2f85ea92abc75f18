"""The ctypes bindings of the native kernels, and the arrays that they exchange."""
