"""From tables of abundances to networks. Arrays in, arrays out, many tables at once."""
