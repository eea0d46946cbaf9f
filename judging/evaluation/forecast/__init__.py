"""Learns from a comparison's own grades how the missing ones are likely to fall."""
