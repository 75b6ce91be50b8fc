"""The wire models. docs/protocol.md and the TypeScript types are generated from them."""
