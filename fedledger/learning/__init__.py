"""Tables, schemas, model families, local training, scoring and metrics."""
