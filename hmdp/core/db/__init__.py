"""The database: connecting, migrating, and all SQL.

A function that only reads takes the `Database`, and sees the latest commit. One that writes takes
the `Transaction` that its flow opened, and never commits it.
"""
