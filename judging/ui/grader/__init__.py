"""The grading component: a desk that runs in the browser, and the wire that it talks to the server by."""
