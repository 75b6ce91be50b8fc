"""A strict fake of the Messages, Responses and Chat APIs. `server.Fake` describes its use."""
