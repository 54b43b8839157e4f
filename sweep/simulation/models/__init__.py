"""The models of what happens within a host."""
