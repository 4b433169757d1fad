"""What `serve` puts between granian and Flask. See "How serve answers" in docs/internals.md."""
