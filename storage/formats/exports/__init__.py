"""The qrels, queues and runs that users take away."""
