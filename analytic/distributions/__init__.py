"""The distributions that models return."""
