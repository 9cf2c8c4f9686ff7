"""Runs ctrace with a terminal for its output."""
import contextlib
import os
import select

import harness


class Screen:
    def __init__(self, *arguments):
        self.fd, inner = os.openpty()
        self.text = ""
        self.process = harness.start(harness.CTRACE, *arguments, stdout=inner, stderr=inner,
                                     env={**os.environ, "NO_COLOR": "1"})
        os.close(inner)

    def read(self, awaited=None):
        """Up to those words, or to the end."""
        with contextlib.suppress(OSError):
            while not awaited or awaited not in self.text:
                assert select.select([self.fd], [], [], harness.TIMEOUT_S)[0], self.text
                self.text += os.read(self.fd, 65536).decode().replace("\r", "")
        return self.text

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            harness.end(self.process)
        os.close(self.fd)


def shown(*arguments):
    with Screen(*arguments) as screen:
        text = screen.read()
        assert screen.process.wait() == 0, text
    return text
