"""What a role runs on: its home and key, its view of a task, and its loop."""
