"""A code alone does not open an account whose number may be recycled. See docs/recovery.md."""

NEEDS = ["factors"]  # for its tickets. Its guard of logins thereby comes before ours
