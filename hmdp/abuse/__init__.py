"""Limits, blocks, known devices and test phones. See docs/abuse.md."""
