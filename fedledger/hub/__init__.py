"""The one server that members talk to, and their client of it."""
