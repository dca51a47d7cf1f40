"""A data holder: opts in, trains on rows that never leave its process, and submits encrypted updates."""
