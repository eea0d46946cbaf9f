"""What a workspace stores of a comparison: its contents, its log, and the pool of grades."""
