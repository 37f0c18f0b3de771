"""The plain HTTP routes, and the choice of a route for each request."""
