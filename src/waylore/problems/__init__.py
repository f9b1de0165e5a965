"""Which sets of items are feasible, and the cheapest of them."""
