"""An authenticator app as a second factor. See docs/factors.md."""

NEEDS = ["factors"]
COMMANDS = {"totp": "Look after the secrets of authenticator apps."}
