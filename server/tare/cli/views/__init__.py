"""How the service's answers look. Only this package knows rich."""
