"""Choosing hyperparameters by their evidence."""
