"""Arrays to arrays, by compiled kernels."""
