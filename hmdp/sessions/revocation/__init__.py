"""End sessions so that they stay ended. See "Revocation" in docs/internals.md."""
