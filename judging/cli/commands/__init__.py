"""One module for each verb, each with a click command named `command`."""
