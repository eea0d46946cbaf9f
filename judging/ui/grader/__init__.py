"""The grading component: a desk that runs in the browser, and the route that it saves grades by."""
