"""The referee: checks exact claims against PyMC and reports a verdict."""
