"""What every second factor shares: the login's second step, recovery codes, and the admins' rule.

See docs/factors.md.
"""
