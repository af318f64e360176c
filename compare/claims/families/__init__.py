"""The families of distributions that claims, derivation and diagnosis share. Each is one entry in ``table``."""
