"""The most that one request may bring or ask for."""

MIB = 2**20

BODY_BYTES = 2 * MIB
LOG_BYTES = 256 * MIB
UNPACKED_LOG_BYTES = 1024 * MIB
SAMPLES_BYTES = 16 * MIB
BODY_SILENCE_S = 60

BATCH_ROUTES = 1000
BATCH_PLACES = 5000
BATCH_REPORTS = 1000
PAGE_EDGES = 100_000

OPEN_UPLOADS = 64
UPLOADS_AT_WORK = 2
"""With two, a short trip does not wait for the whole of a large log."""
