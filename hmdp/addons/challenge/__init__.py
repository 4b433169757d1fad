"""Ask for a proof of work before a code is sent. See docs/abuse.md."""
