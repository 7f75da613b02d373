"""Seeded generators of training questions; the generate_*.py scripts are their entry points."""
