"""Rendering the lessons as pages and notebooks."""
