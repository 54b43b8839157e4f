"""Reading what users hand over: their tables, other programs' networks, and functions' results.

`cells`, `spelling`, `sheets` and `delimited` import no numerical library. A study's matrix files
are read with them, and checking a study must be quick.
"""
