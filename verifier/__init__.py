"""A judge of updates: scores them, commits, reveals, and checks the aggregate."""
