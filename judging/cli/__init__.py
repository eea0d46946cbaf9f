"""The diffset command."""
