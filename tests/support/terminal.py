"""Runs profmill on a pseudo-terminal."""
import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from .tools import PROFMILL, SANITIZER_OPTIONS


@contextlib.contextmanager
def on_terminal(*arguments, columns=80, env=None):
    """Gives the process, which leads the terminal's session, and the keyboard and screen."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS")}
    process = subprocess.Popen(
        [PROFMILL, *arguments], stdin=slave, stdout=slave, stderr=slave, start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        env={**inherited, **SANITIZER_OPTIONS, "TERM": "xterm", **(env or {})})
    os.close(slave)
    try:
        yield process, master
    finally:
        os.close(master)
        process.wait(20)


def read_screen(master, until=None):
    """What is printed up to the text `until`, or to the end."""
    text = b""
    with contextlib.suppress(OSError):
        while not (until and until.encode() in text) and (more := os.read(master, 4096)):
            text += more
    return text.decode().replace("\r\n", "\n")


def screen(*arguments, **options):
    with on_terminal(*arguments, **options) as (_, master):
        return read_screen(master)
