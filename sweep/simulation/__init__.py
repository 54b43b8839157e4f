"""Drawing communities and their hosts, following them through time, and measuring them."""
