"""Runs a command in a network of its own, which has only loopback: `python -m tests.engines.isolated COMMAND...`.

Beam's Java servers listen on every interface, whatever host they are given, and take jobs from anyone.
"""

import fcntl
import os
import socket
import struct
import sys
import tempfile
from pathlib import Path

from tests.integration import servers

FLINK_TEMPLATES = Path(__file__).resolve().parents[2] / "templates" / "flink"
FLINK_CLASSPATH = "DIALOGRANK_TEST_FLINK_CLASSPATH"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def is_isolated():
    return FLINK_CLASSPATH in os.environ


def main(command):
    if not is_isolated():
        with tempfile.TemporaryDirectory() as folder:  # Maven needs the real network.
            servers.maven_classpath(Path(servers.__file__).with_name("kafka-pom.xml"), folder)
            os.environ[FLINK_CLASSPATH] = servers.maven_classpath(FLINK_TEMPLATES / "pom.xml", folder)
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        os.execvp(unshare[0], [*unshare, sys.executable, "-m", __spec__.name, *command])
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
