"""Moving users in and out, as CSV files. See docs/sign-up.md."""
