"""How many samples a survey needs, from sweeps over the number of hosts."""
