"""What every role needs: its key and folder, a reader of a task's evidence, and the reconciling loop."""
