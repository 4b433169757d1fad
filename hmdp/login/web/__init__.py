"""The login's HTTP side: its schemas, its page, cookies, and /auth/verify."""
