"""The MCP server, through which a coding agent compares runs and hands a person the grading."""
