"""Debian's debuginfod server, on a free loopback port."""
import contextlib
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from .tools import run, tool

# debuginfod 0.188 has no option for its address, and would listen on every interface.
LOOPBACK_ONLY = """
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>
int bind(int socket, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET)
        inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family == AF_INET6)
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &((struct sockaddr_in6 *)address)->sin6_addr);
    return syscall(SYS_bind, socket, address, size);
}
"""


def client_environment(url):
    return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": Path("debuginfod-cache").resolve(),
            "no_proxy": "127.0.0.1"}


def wait_until_served(server, url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 30
    while True:
        try:
            return direct.open(url, timeout=10).close()
        except OSError:
            assert time.monotonic() < deadline and server.poll() is None
            time.sleep(0.05)


@contextlib.contextmanager
def debuginfod_serving(folder, build_ids):
    """Gives a client's environment, once the server has found `build_ids` in `folder`."""
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", "loopback.so", input=LOOPBACK_ONLY)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([tool("debuginfod"), "-p", str(port), "-d", ":memory:", "-F", folder],
                          env={"LD_PRELOAD": str(Path("loopback.so").resolve())},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for build_id in build_ids:
                wait_until_served(server, f"{url}/buildid/{build_id}/debuginfo")
            yield client_environment(url)
        finally:
            server.kill()
