"""Tamper-proof tables, and models that a contract trains on them."""
