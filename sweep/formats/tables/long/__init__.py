"""Long tables, which have a row for each pair of a sample and a taxon."""
