"""A result is laid out once, as `blocks`. `text`, `markdown` and `html` each turn those into one medium."""
