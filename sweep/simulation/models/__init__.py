"""The models of what happens within a host. `protocol.py` says what each one must provide."""
