"""Reading a user's table of abundances, as the program that made it wrote it.

`files.read_table` takes a file through three steps:

1. A module in `readers` turns it into a `RawTable`, whose cells have no meaning yet.
2. `wide` or `long` gives each row and column a role, and takes out the samples, the taxa and their
   abundances as an `ExtractedTable`. BIOM states all this itself, so its reader skips ahead.
3. `taxa` keeps one rank and names the taxa, which gives the checked `Table`.
"""
