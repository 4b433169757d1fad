"""Accept the sessions that a Java backend of the tutorial wrote. See docs/java-backend.md."""
