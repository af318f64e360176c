"""The checks, each of which turns evidence into a `Outcome`."""
