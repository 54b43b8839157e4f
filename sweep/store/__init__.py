"""The Zarr store: creating, growing, writing and opening it."""
