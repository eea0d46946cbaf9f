"""What a user can do. A workflow loads, calls core, saves once and returns a frozen result."""
