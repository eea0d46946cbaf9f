"""Search engines and model servers: the only code that opens a connection."""
