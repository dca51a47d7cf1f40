"""What every role can do from Python: its key, its admission, its money and the state of a task."""
