"""serve beside prometheus-node-exporter"""

import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from support.native import DRAMSTAT, run
from support.views import parse_metrics, resident_kib, serving, write_readings

from .costs import compare, cost_here

EXPORTER = (
    "prometheus-node-exporter --collector.disable-defaults --collector.loadavg "
    "--web.disable-exporter-metrics --log.level=error"
)


def series_at(port: int) -> int:
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
        return sum(map(len, parse_metrics(reply.read().decode()).values()))


def scrapes_in(seconds: int, port: int) -> int:
    report = run("wrk", "-t1", "-c8", f"-d{seconds}s", f"http://127.0.0.1:{port}/metrics").out
    assert "Non-2xx" not in report and "errors" not in report, report
    return int(re.findall(r"(\d+) requests in", report)[0])


def measure_exporter() -> tuple[int, float, int]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with subprocess.Popen([*EXPORTER.split(), f"--web.listen-address=127.0.0.1:{port}"]) as peer:
        try:
            time.sleep(1)
            return series_at(port), scrapes_in(3, port) / 3, resident_kib(peer.pid)
        finally:
            peer.terminate()


def measure_scrapes() -> None:
    series, peer_rate, peer_kib = measure_exporter()
    with serving() as (port, pid):
        print(f"  series: {series_at(port)}; node-exporter {series}")
        scrapes = scrapes_in(3, port)
        first_kib = resident_kib(pid)
        compare("time a scrape", "us", 3e6 / scrapes, "node-exporter", 1e6 / peer_rate, 1 / 2)
        compare("memory", "KiB", first_kib, "node-exporter", peer_kib, 1 / 4)
        more, deadline = 0, time.monotonic() + 90
        while more < 1_000_000 and time.monotonic() < deadline:
            more += scrapes_in(2, port)
        compare(f"memory after {more:,} more", "KiB", resident_kib(pid), "before", first_kib, 1.02)


def main() -> None:
    measure_scrapes()
