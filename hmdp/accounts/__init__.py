"""Users' tables, their state and passwords, and the audit trail."""
