"""Reading a model's conditionals and posterior off the values of its log density."""
