"""Other tools' layouts. Each module recognises its own, and gives ordinary records."""
