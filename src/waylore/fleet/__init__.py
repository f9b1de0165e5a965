"""The store, and the operations that the CLI and the service share."""
