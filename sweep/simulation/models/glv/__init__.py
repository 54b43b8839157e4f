"""Where generalized Lotka-Volterra hosts are at given times, and where they end up."""
