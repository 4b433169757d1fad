"""Passkeys, as a login, a second step and a proof. See docs/factors.md."""

NEEDS = ["factors"]
