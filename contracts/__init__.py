"""The Solidity sources, their built artifacts, typed bindings, and the client of a node."""
