"""The best of many runs, from one pool of grades."""
