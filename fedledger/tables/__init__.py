"""Users' tables: reading them, drafting their schema, and encoding them as numbers."""
