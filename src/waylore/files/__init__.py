"""Reading tables and TOML files as people save them."""
