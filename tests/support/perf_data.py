"""Makes perf.data by hand, for what no machine here would record."""

import struct
from pathlib import Path

IP, TID, TIME, ADDR, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 8, 0x20, 0x80, 0x100
WEIGHT, DATA_SRC = 0x4000, 0x8000
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
LOAD, STORE = 2, 4


def source(mask=0, number=0, snoop=0, remote=0, snoopx=0, op=LOAD):
    return op | mask << 5 | snoop << 19 | number << 33 | remote << 37 | snoopx << 38


L1_HIT, MODIFIED = source(0x0A), source(0x42, snoop=0x10)


def padded(name: str | bytes) -> bytes:
    name = name.encode() if isinstance(name, str) else name
    return name + bytes(8 - len(name) % 8)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Recording:
    """In the pipe form. Each record comes one tick after the one before, unless `time` is given."""

    def __init__(self) -> None:
        fields = IP | TID | TIME | ADDR | CALLCHAIN | CPU | PERIOD | WEIGHT | DATA_SRC
        precise, sample_id_all = 1 << 15, 1 << 18
        attr = struct.pack("<IIQQQQQQQ", 4, 64, 0x1CD, 1, fields, 0, precise | sample_id_all, 0, 30)
        self.header = b"PERFILE2" + struct.pack("<Q", 16) + record(64, attr)
        self.records: list[bytes] = []
        self.clock = 0

    def _tick(self, time):
        self.clock += 1
        return self.clock if time is None else time

    def _add(self, kind, body, misc=USER, time=None):
        self.records.append(record(kind, body + struct.pack("<QQQ", 0, self._tick(time), 0), misc))

    def map(self, start, size, name="//anon", pid=1, time=None, **more):
        build_id = more.get("build_id", b"")
        body = struct.pack("<IIQQQ", pid, pid, start, size, more.get("offset", 0))
        identity = build_id or struct.pack("<IQ", 0, more.get("inode", 0))
        body += struct.pack("<I20sII", len(build_id), identity, 3, more.get("flags", 2))
        misc = more.get("mode", USER) | (1 << 14 if build_id else 0)
        self._add(10, body + padded(name), misc, time)

    def fork(self, pid, parent):
        self._add(7, struct.pack("<IIIIQ", pid, parent, pid, parent, self.clock + 1))

    def exec(self, pid, name):
        self._add(3, struct.pack("<II", pid, pid) + padded(name), 1 << 13)

    def sample(self, address=0, latency=100, origin=L1_HIT, pid=1, time=None, **more):
        chain = more.get("chain", [])
        body = struct.pack("<QII", more.get("ip", 0x1000), pid, more.get("tid", pid))
        body += struct.pack("<QQQQ", self._tick(time), address, 0, more.get("period", 1))
        body += struct.pack(f"<{len(chain) + 3}Q", len(chain), *chain, latency, origin)
        self.records.append(record(9, body, more.get("mode", USER)))

    def save(self, path: Path) -> Path:
        path.write_bytes(self.header + b"".join(self.records))
        return path
