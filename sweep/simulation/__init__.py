"""Networks, hosts, their dynamics, and measuring them."""
