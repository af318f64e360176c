"""A model's log joint, whatever it was written in."""
