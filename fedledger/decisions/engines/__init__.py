"""One module per engine: it encodes a model as integers, and mirrors the contract's arithmetic bit for bit."""
