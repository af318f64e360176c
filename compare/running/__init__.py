"""The entry points: each gathers checks into a report."""
