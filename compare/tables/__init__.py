"""Users' files: tables, formulas and draws."""
