"""Reading HTTP as the application, the SDK and the middleware all must. Imports without Flask."""
