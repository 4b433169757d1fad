"""An OpenID Connect provider for the team's own applications. See docs/oidc.md."""

COMMANDS = {"oidc": "Applications that log in by OpenID Connect."}
