import pytest

from tests.forks import CONTEXT

TIMEOUT_SECONDS = 120


class Child:
    def __init__(self, work, *arguments):
        self._pipe, far_end = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=work, args=(far_end, *arguments))
        self.process.start()
        far_end.close()

    def send(self, message=None):
        self._pipe.send(message)

    def receive(self):
        assert self._pipe.poll(TIMEOUT_SECONDS), "The child process is stuck."
        return self._pipe.recv()

    def rest(self):
        """All that it says until it ends."""
        said = []
        try:
            while True:
                said.append(self.receive())
        except EOFError:
            self.process.join()
            return said


@pytest.fixture
def spawn():
    """`spawn(work, *arguments)` runs `work(pipe, *arguments)` in a process of its own."""
    children = []

    def start(work, *arguments):
        children.append(Child(work, *arguments))
        return children[-1]

    yield start
    for child in children:
        child.process.kill()
        child.process.join()
