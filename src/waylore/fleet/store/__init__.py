"""The database: its address, schema, transactions and rows."""
