"""The `route`, `table` and `nearest` services of OSRM's HTTP API."""
