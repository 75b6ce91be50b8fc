"""Pure functions from a log to a request, its weights and its costs."""
