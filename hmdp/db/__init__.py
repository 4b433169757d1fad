"""The database: connecting to it, its schema, and what its errors mean."""
