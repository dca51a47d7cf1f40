"""The Solidity sources, their built artifacts, typed clients, and the encoding of models as contracts."""
