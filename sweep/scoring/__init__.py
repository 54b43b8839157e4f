"""How well an inferred network matches the true one."""
