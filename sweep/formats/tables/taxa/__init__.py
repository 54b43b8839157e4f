"""What a table says about its taxa: their lineages, their ranks and their names."""
