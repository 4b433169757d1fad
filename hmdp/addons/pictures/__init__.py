"""Uploading a profile picture. See docs/branding.md."""
