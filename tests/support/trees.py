"""Made-up sysfs trees, for machines that the lab cannot be."""

from pathlib import Path

PMUS = "sys/bus/event_source/devices"


def write(root: Path, files: dict[str, object]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def add_cpus(root: Path, cpuinfo: str, sockets: int, cpus_a_socket: int) -> None:
    count = sockets * cpus_a_socket
    write(root, {"proc/cpuinfo": cpuinfo, "sys/devices/system/cpu/online": f"0-{count - 1}"})
    for cpu in range(count):
        first = cpu - cpu % cpus_a_socket
        topology = {
            "physical_package_id": cpu // cpus_a_socket,
            "core_siblings_list": f"{first}-{first + cpus_a_socket - 1}",
        }
        write(root / f"sys/devices/system/cpu/cpu{cpu}/topology", topology)
    for node in range(sockets):
        mask = (2**cpus_a_socket - 1) << node * cpus_a_socket
        write(root, {f"sys/devices/system/node/node{node}/cpumap": f"{mask:x}"})


def add_pmu(root: Path, name: str, files: dict[str, object]) -> None:
    write(root / PMUS / name, files)
