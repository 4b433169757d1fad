"""What users do to their own account: profile, password, phone, export and deletion."""
