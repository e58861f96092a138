"""A test broker that is killed and started again on its store, as `measure --expect-restarts` asks.

A JVM takes seconds to start, and never the same time. So clients reach the broker through a relay, the
broker starts again straight after the kill, and the relay opens when the outage is to end.
"""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

TEST_BROKER = Path(__file__).resolve().parent.parent / "test-broker"
BINARY = os.environ.get("BROKERSIM", "brokersim")
HOST = "127.0.0.1"
CLOCK_STARTED = "The clock has started."
MOST_STARTING_SECONDS = 180


class Relay:
    """Passes the connections to one port on to another, for as long as it is open."""

    def __init__(self, port, target):
        self.target = target
        self.listener = socket.create_server((HOST, port))
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        """Refuses new connections. Those that it has end with the broker."""
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                broker = socket.create_connection((HOST, self.target))
                for pair in (client, broker), (broker, client):
                    threading.Thread(target=self.pump, args=pair, daemon=True).start()

    @staticmethod
    def pump(source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Broker:
    """Runs on `port` + 1, with the relay on `port`. `settings` are the last arguments of test-broker."""

    def __init__(self, kind, port, settings):
        self.kind, self.port, self.settings = kind, port, settings
        self.folder = tempfile.TemporaryDirectory()
        self.process = self.relay = None

    def __enter__(self):
        for port in self.port, self.port + 1:
            if is_open(port):
                sys.exit(f"port {port} is in use")
        try:
            self.start()
            if not self.await_port(time.monotonic() + MOST_STARTING_SECONDS):
                sys.exit("the broker did not start: scripts/test-broker shows why")
            self.relay = Relay(self.port, self.port + 1)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.folder.cleanup()

    def start(self):
        command = [TEST_BROKER, "--kind", self.kind, self.folder.name, str(self.port + 1), *self.settings]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def kill(self):
        if self.relay:
            self.relay.close()
        if self.process:
            self.process.kill()
            self.process.wait()

    def await_port(self, deadline):
        while time.monotonic() < deadline and self.process.poll() is None:
            if is_open(self.port + 1):
                return True
            time.sleep(0.1)
        return False

    def restart(self, stops, returns):
        """Takes two times on the monotonic clock."""
        sleep_until(stops)
        self.kill()
        self.start()
        if not self.await_port(returns):
            raise TimeoutError("the broker took longer to start than it was to be down")
        sleep_until(returns)
        self.relay = Relay(self.port, self.port + 1)

    def measure(self, arguments, stdout=None):
        """Runs `measure` with the restarts that it asks for, and returns its exit status."""
        jars = subprocess.check_output([TEST_BROKER, "--kind", self.kind, "--classpath"], text=True)
        command = [BINARY, "measure", *arguments, "--classpath", jars.strip()]
        direct = ["--broker", f"tcp://{HOST}:{self.port + 1}"]
        relayed = ["--broker", f"tcp://{HOST}:{self.port}", "--expect-restarts"]
        # The relay adds to every round trip, so a scenario that needs no restart goes past it.
        dry_run = [BINARY, "measure", *self.settings, "--classpath", jars.strip(), *direct, "--dry-run"]
        needs_no_restart = subprocess.run(dry_run, capture_output=True).returncode == 0
        command += direct if needs_no_restart else relayed
        with subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True) as measure:
            try:
                for line in measure.stderr:
                    began = time.monotonic()
                    print(line, end="", file=sys.stderr)
                    if CLOCK_STARTED in line:
                        for stops, returns in re.findall(r"from ([\d.]+)s to ([\d.]+)s", line):
                            self.restart(began + float(stops), began + float(returns))
            except BaseException:
                measure.kill()
                raise
        return measure.returncode


def is_open(port):
    with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


def sleep_until(deadline):
    time.sleep(max(0, deadline - time.monotonic()))
