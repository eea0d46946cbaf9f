"""Turns files and stored rows into core's values, for every workflow that needs them."""
