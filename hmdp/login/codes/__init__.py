"""What production adds to sending a code: limits, a queue, and a record of each message."""
