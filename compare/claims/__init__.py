"""Claims: what someone says a distribution is, in a form that the checks can test."""
