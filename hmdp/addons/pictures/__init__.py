"""Uploading a profile picture. See docs/pages.md."""
