"""The HTTP API, the page, and the routes for monitoring."""
