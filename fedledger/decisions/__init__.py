"""A model as a decision contract: its integers, its code, and a client of it."""
