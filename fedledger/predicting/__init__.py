"""A published model in the hands of those who use it."""
