"""From vehicle logs to energy and time per edge."""
