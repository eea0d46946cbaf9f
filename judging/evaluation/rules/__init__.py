"""The ship gate's rules: what they can name, how each is judged, and when to roll back."""
