"""The results of a comparison of three runs or more."""
