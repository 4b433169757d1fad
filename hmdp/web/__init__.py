"""What every route shares: the envelope, inputs, cookies and templates."""
