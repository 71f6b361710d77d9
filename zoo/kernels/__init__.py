"""CPU kernels for running an IMPALA encoder without gradients. Importing them loads Numba."""
