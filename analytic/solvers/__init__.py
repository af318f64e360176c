"""The factorisations, filters and quadrature behind the models."""
