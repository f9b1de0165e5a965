"""A day's plan: which vehicle serves which jobs, in what order, and where it charges."""
