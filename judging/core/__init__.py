"""The judging rules and the arithmetic. No files, no SQL, no pages."""
