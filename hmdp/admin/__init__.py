"""What admins and service keys do: search, moderation, support and import."""
