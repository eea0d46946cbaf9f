"""Models that read a query and a document: a chat server's, or a cross-encoder on this machine."""
