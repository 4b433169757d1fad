"""/learn shows the demo's login beside Redis, live. See docs/walkthrough.md."""
