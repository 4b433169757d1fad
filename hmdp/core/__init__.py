"""Settings, texts, the database, Redis, and small utilities that every feature uses."""
