"""The CUDA back end: one CUDA operator, on tables in the GPU's memory."""
