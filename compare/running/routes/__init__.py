"""How each family of models is set against its PyMC twin. Only the exact side's public methods are claims."""
