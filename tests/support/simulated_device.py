"""An Android device on loopback, and a real adb server of the test's own.

The device speaks adbd's side of the protocol, and gives each command to a real sh, as adbd does. Its pm, am and the
rest are small scripts. So it shows what adb sends and how a shell reads it, and nothing about Android.
"""

import contextlib
import itertools
import os
import queue
import shlex
import shutil
import signal
import socket
import stat
import struct
import subprocess
import threading
from pathlib import Path

from tests.support.mcp import eventually

HEADER = struct.Struct("<4sIIIII")
LONGEST = 256 << 10

COMMANDS = {
    "getprop": r"""printf '[%s]: [%s]\n' ro.build.fingerprint sim/1 ro.build.version.release 14 \
        ro.build.version.release_or_codename X ro.build.version.sdk 34 ro.product.cpu.abi arm64-v8a""",
    "pm": r"""case "$1 $3" in
        "list -3") printf 'package:%s versionCode:%s\n' org.notes 3 com.example 7;;
        "list -s") echo 'package:android versionCode:34';;
        path*) [ -d "app/$2" ] && printf 'package:%s\n' "$PWD/app/$2"/*;;
        esac""",
    "ps": r"""printf '%5s %5s %-12s %-27s\n' PID PPID USER NAME 1 0 root init 77 2 root '[irq/9-a b]' \
        4100 1 u0_a12 com.example 4150 1 u0_a12 com.example:sync 4200 1 u0_a13 com.example2""",
    "logcat": "cat log",
    "screencap": "cat screen",
    "pidof": "echo 4100",
    "am": r"""[ "$1" = force-stop ] || printf 'Starting: Intent { }\nStatus: ok\nComplete\n'""",
    "cmd": r"""case "$2" in
        resolve-activity) printf 'priority=0 isDefault=true\ncom.example/.Main\n';;
        install) for size; do :; done; head -c "$size" > installed/0.apk; echo Success;;
        install-create) echo 'Success: created install session [7]';;
        install-write) head -c "$4" > "installed/$6"; echo Success;;
        install-commit) echo Success;;
        esac""",
}


class Stream:
    def __init__(self, device, ours, theirs):
        self.device, self.ids = device, (ours, theirs)
        self.arrived, self.room = queue.SimpleQueue(), threading.Semaphore()
        self.unread, self.is_closed, self.process = b"", False, None

    def write(self, data):
        self.room.acquire()
        if self.is_closed:
            raise EOFError
        self.device.send(b"WRTE", *self.ids, data)

    def read(self, size):
        while len(self.unread) < size:
            if not (part := self.arrived.get()):
                raise EOFError
            self.unread += part
        data, self.unread = self.unread[:size], self.unread[size:]
        return data

    def close(self):
        self.is_closed = True
        self.arrived.put(b"")
        self.room.release()
        if self.process and self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)


class Device:
    """`state` is device, unauthorized or offline."""

    def __init__(self, root, state="device"):
        self.root, self.state = root, state
        for folder in ("bin", "app/com.example", "installed", "data/local/tmp"):
            (root / folder).mkdir(parents=True)
        for name in ("cat", "head", "sleep", "yes"):
            (root / "bin" / name).symlink_to(shutil.which(name))
        for name, body in COMMANDS.items():
            self.command(name, body)
        for name in ("calls", "log", "app/com.example/base.apk"):
            (root / name).touch()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.serial = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.streams, self.connection, self.sending = {}, None, threading.Lock()
        threading.Thread(target=self.serve, daemon=True).start()

    def command(self, name, body):
        path = self.root / "bin" / name
        path.write_text(
            f"#!/bin/sh\nprintf '%s\\0' {name} \"$@\" '<end>' >> {shlex.quote(str(self.root))}/calls\n{body}\n"
        )
        path.chmod(0o755)

    def calls(self, name):
        """The arguments that a command got from the shell, each time."""
        every = [call.split("\0")[:-1] for call in (self.root / "calls").read_bytes().decode().split("<end>\0")]
        return [call[1:] for call in every if call[:1] == [name]]

    def send(self, command, first, second, data=b""):
        magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
        with self.sending:
            self.connection.sendall(HEADER.pack(command, first, second, len(data), 0, magic) + data)

    def serve(self):
        ids = itertools.count(1)
        with contextlib.suppress(OSError, struct.error):
            self.connection = self.listener.accept()[0]
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.connection.makefile("rb") as incoming:
                while True:
                    command, theirs, ours, size, _, _ = HEADER.unpack(incoming.read(HEADER.size))
                    self.receive(command, theirs, next(ids) if command == b"OPEN" else ours, incoming.read(size))

    def receive(self, command, theirs, ours, data):
        if command == b"CNXN" and self.state == "device":
            self.send(b"CNXN", 0x01000001, LONGEST, b"device::ro.product.model=Sim One;features=cmd,fixed_push_mkdir")
        elif self.state == "unauthorized" and (command == b"CNXN" or (command, theirs) == (b"AUTH", 2)):
            # No signature is accepted, and nobody answers the question that the public key then brings up.
            self.send(b"AUTH", 1, 0, bytes(20))
        elif command == b"OPEN":
            self.streams[ours] = Stream(self, ours, theirs)
            self.send(b"OKAY", ours, theirs)
            threading.Thread(target=self.run, args=(self.streams[ours], data.rstrip(b"\0")), daemon=True).start()
        elif command == b"OKAY":
            self.streams[ours].room.release()
        elif command == b"WRTE":
            self.streams[ours].arrived.put(data)
            self.send(b"OKAY", ours, theirs)
        elif command == b"CLSE" and ours in self.streams:
            self.streams[ours].close()

    def run(self, stream, service):
        kind, _, line = service.partition(b":")
        with contextlib.suppress(EOFError, OSError):
            self.sync(stream) if kind == b"sync" else self.shell(stream, line)
            stream.room.acquire()
        with contextlib.suppress(OSError):
            self.send(b"CLSE", *stream.ids)

    def shell(self, stream, line):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}
        place = {"cwd": self.root, "env": {"PATH": str(self.root / "bin")}, "start_new_session": True}
        with subprocess.Popen(["/bin/sh", "-c", line], **pipes, **place) as stream.process:

            def feed():
                with contextlib.suppress(OSError, ValueError):
                    while part := stream.arrived.get():
                        stream.process.stdin.write(part)

            threading.Thread(target=feed, daemon=True).start()
            while part := stream.process.stdout.read(LONGEST):
                stream.write(part)

    def sync(self, stream):
        def request():
            return struct.unpack("<4sI", stream.read(8))

        while (head := request())[0] != b"QUIT":
            name = stream.read(head[1]).decode()
            if head[0] == b"STAT":
                path = self.root / name.lstrip("/")
                mode = stat.S_IFDIR if path.is_dir() else stat.S_IFREG if path.exists() else 0
                stream.write(struct.pack("<4sIII", b"STAT", mode, 0, 0))
                continue
            content = b""
            while (head := request())[0] == b"DATA":
                content += stream.read(head[1])
            path = Path(os.path.normpath(self.root / name.rpartition(",")[0].lstrip("/")))
            if not path.is_relative_to(self.root / "data"):
                stream.write(struct.pack("<4sI", b"FAIL", 21) + b"Read-only file system")
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            stream.write(b"OKAY" + bytes(4))

    def close(self):
        for stream in list(self.streams.values()):
            stream.close()
        for end in filter(None, (self.listener, self.connection)):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()


def variables_for(port):
    """They keep any adb, client or server, from the user's server, emulators, USB ports and network."""
    return {"ADB_SERVER_SOCKET": f"tcp:{port}", "ANDROID_SERIAL": "", "ADB_EMU": "0", "ADB_MDNS": "0", "ADB_USB": "0"}


class AdbServer:
    def __init__(self, folder):
        self.folder, self.devices, self.waiting = folder, [], []
        folder.mkdir(exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            self.port = reserved.getsockname()[1]
        self.variables = variables_for(self.port)
        self.process = subprocess.Popen(
            [shutil.which("adb"), "server", "nodaemon"],
            env={**self.variables, "HOME": str(folder), "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        eventually(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, "the adb server did not start"
        with contextlib.suppress(ConnectionRefusedError):
            return self.ask("host:version")

    def request(self, service):
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.sendall(f"{len(service):04x}{service}".encode())
        return connection

    def ask(self, service):
        with self.request(service) as connection, connection.makefile() as answer:
            return answer.read()

    def plug_in(self, state="device"):
        device = Device(self.folder / f"device{len(self.waiting)}", state)
        self.devices.append(device)
        # For a device that is not ready, the answer takes ten seconds.
        self.waiting.append(self.request(f"host:connect:{device.serial}"))
        eventually(lambda: f"{device.serial}\t{state}" in self.ask("host:devices"))
        return device

    def unplug_all(self):
        # First, or the server would go on trying ports that another program may be given.
        self.ask("host:disconnect:")
        while self.devices:
            self.devices.pop().close()
        eventually(lambda: self.ask("host:devices") == "OKAY0000")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for opened in self.devices + self.waiting:
            opened.close()
