"""Blobs in IPFS, and their encryption."""
