"""Runs every role as its own process. The only place where faulty behaviour exists."""
