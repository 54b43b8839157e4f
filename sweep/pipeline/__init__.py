"""Settings and network indices in, arrays out. The engine and `replay` both call this."""
