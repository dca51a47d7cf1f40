"""Finds, starts and stops the embedded chain and IPFS node."""
