"""What compiled code is written with."""
