"""Two machines and a router, as network namespaces that end with the test. Multicast does not cross the router."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

AMPLIFIER, SERVICE = "10.77.1.2", "10.77.2.2"
CLOCK_AHEAD = 5000
"""Seconds by which the amplifier's LSL clock is ahead of the service's."""


class Machine:
    def __init__(self, *more_namespaces):
        hold = ["unshare", "--net", *more_namespaces, "--fork", "--kill-child", "sh", "-c", "echo $$; exec cat"]
        self._holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid = self._holder.stdout.readline().strip()
        self._enter = ["nsenter", "--target", self.pid, "--net", *(["--time"] if more_namespaces else [])]
        self._started = [self._holder]

    def command(self, *words):
        return [*self._enter, *map(str, words)]

    def shell(self, script):
        subprocess.run(self.command("sh", "-ec", script), check=True)

    def start(self, *words, env=None, **options):
        """With LSL's own defaults, as on a fresh machine."""
        fresh = {name: value for name, value in os.environ.items() if name != "LSLAPICFG"} | (env or {})
        process = subprocess.Popen(self.command(*words), env=fresh, text=True, start_new_session=True, **options)
        self._started.append(process)
        return process

    def output(self, *words, **options):
        process = self.start(*words, stdout=subprocess.PIPE, **options)
        text = process.communicate()[0]
        assert process.returncode == 0
        return text

    def close(self):
        for process in reversed(self._started):
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
                process.kill()
            with process:  # waits, and closes its pipes
                pass


@contextmanager
def lab():
    """Yields the amplifier's PC, the router and the service's machine."""
    if sys.platform != "linux" or not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
        pytest.skip("network namespaces need Linux, with iproute2 and util-linux")
    if subprocess.run(["unshare", "--net", "--time", "--fork", "true"], capture_output=True).returncode:
        pytest.skip("namespaces cannot be made here")
    machines = amplifier, router, service = Machine("--time", f"--monotonic={CLOCK_AHEAD}"), Machine(), Machine()
    try:
        router.shell("echo 1 > /proc/sys/net/ipv4/ip_forward")
        for port, machine, address in (("amplifier", amplifier, AMPLIFIER), ("service", service, SERVICE)):
            gateway = address.removesuffix("2") + "1"
            router.shell(
                f"ip link add {port} type veth peer name eth0 netns {machine.pid};"
                f"ip address add {gateway}/24 dev {port}; ip link set {port} up"
            )
            machine.shell(
                f"ip link set lo up; ip address add {address}/24 dev eth0; ip link set eth0 up;"
                f"ip route add default via {gateway}"
            )
        yield machines
    finally:
        for machine in machines:
            machine.close()
