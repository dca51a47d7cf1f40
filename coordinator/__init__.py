"""The model owner: proposes and funds a task, aggregates each round, and publishes the certified model."""
