"""PyMC models of the same setups, built from plain data and from nothing else."""
