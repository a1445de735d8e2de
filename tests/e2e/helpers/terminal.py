"""A command on a controlling terminal of its own."""
import fcntl
import os
import select
import termios

from .machine import wait_until
from .processes import Process


class Terminal(Process):
    """`screen` is all that it has written so far."""

    def __init__(self, command, env=None):
        self.master, slave = os.openpty()
        self.screen = ""
        super().__init__(command, {"TERM": "xterm", "NO_COLOR": "", **(env or {})},
                         stdin=slave, stdout=slave, stderr=slave,
                         preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.slave = slave

    def __exit__(self, *exception):
        os.close(self.master)
        os.close(self.slave)
        super().__exit__(*exception)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.screen += os.read(self.master, 65536).decode(errors="replace")
        return self.screen

    def expect(self, text, times=1):
        try:
            wait_until(lambda: self.read().count(text) >= times, repr(text))
        except AssertionError:
            print(self.screen)
            raise

    def type(self, keys):
        os.write(self.master, keys.encode())

    def finish(self):
        """Its exit status."""
        wait_until(lambda: self.read() is not None and self.poll() is not None, "its exit")
        self.read()
        return self.returncode
