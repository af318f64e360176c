"""A model with its data: its files, its defaults and its exact fit."""
