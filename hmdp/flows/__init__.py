"""One file per use case, shared by pages, JSON routes and commands. None sees a request."""
