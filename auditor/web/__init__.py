"""The dashboard and the dossier: HTML from the chain and from public blobs, with no script and no key."""
