"""PyMC models of the same setups, built from plain data and from nothing else.

Each module computes its own bases, kernels and likelihoods. No exact result seeds, initialises or
preconditions a sampler here.
"""
