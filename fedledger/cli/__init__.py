"""Options in, text or JSON out. Each command calls the public Python names, and sends no transaction itself."""
