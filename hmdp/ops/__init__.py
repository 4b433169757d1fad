"""For whoever runs the site: starting up, `doctor`, and the key audit."""
