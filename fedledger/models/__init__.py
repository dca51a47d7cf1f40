"""The model families, local training, privacy and metrics."""
