"""Ending sessions so that they stay ended. See "Endings last" in docs/sessions.md."""
