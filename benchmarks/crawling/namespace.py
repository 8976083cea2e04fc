"""A network namespace in which a crawler meets DNS and public addresses, as on the live web. Nothing can leave it."""

import resource
import sys
import tempfile

from tests.crawl.nameserver import NameServer
from tests.torture.machine import can_isolate, enter, run

_NETWORK = "45.1"  # a public range, so that no crawler treats it specially


def enter_namespace():
    """Restarts the script inside. There each sN.fo has an address of its own, and all of them lead to this machine."""
    if not can_isolate():
        sys.exit("This benchmark needs root on Linux, and the programs unshare, ip and gcc.")
    enter()
    run("ip", "link", "set", "lo", "up")
    run("ip", "route", "add", "local", f"{_NETWORK}.0.0/16", "dev", "lo")
    with tempfile.NamedTemporaryFile("w") as file:
        print("nameserver 127.0.0.53", file=file, flush=True)
        run("mount", "--bind", file.name, "/etc/resolv.conf")
    NameServer(_lookup, place=("127.0.0.53", 53))
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # for the connections that the stock stack keeps


def _lookup(name):
    site = name.removesuffix(".fo").removeprefix("s")
    return f"{_NETWORK}.{int(site) // 250}.{int(site) % 250 + 1}" if site.isdigit() else None
