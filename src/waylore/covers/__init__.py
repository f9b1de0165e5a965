"""What to explore and how: solution covers, optimality covers and the regret lower bound."""
