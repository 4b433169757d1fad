"""Tell other services of each change to an account, by Standard Webhooks. See docs/webhooks.md."""

COMMANDS = {"webhooks": "Tell other services of changes to accounts."}
