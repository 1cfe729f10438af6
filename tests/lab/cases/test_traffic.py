from support.servers import CHANNELS, GIB, SERVERS, on

MOVE = f"labload move 1 {GIB} {GIB // 2}"
BY_CHANNEL = "dramstat -f json -o - --by channel"


def channel_share(size, populated, channel):
    """The lab deals lines in rounds, 10 + N to channel N."""
    weights = {n: 10 + n for n in populated}
    rounds, rest = divmod(size // 64, sum(weights.values()))
    rest -= sum(weight for n, weight in weights.items() if n < channel)
    weight = weights.get(channel, 0)
    return 64 * (rounds * weight + min(max(rest, 0), weight))


def assert_exact(lab, result, socket=1, sockets=2):
    channels, populated = CHANNELS[lab.machine]
    assert [(r["socket"], r["channel"], r["metric"], r["value"]) for r in result.readings] == [
        (s, n, metric, channel_share(size, populated, n) if s == socket else 0)
        for s in range(sockets)
        for n in channels
        for metric, size in (("read", GIB), ("write", GIB // 2))
    ]
    assert {(r["status"], r["unit"], r["source"]) for r in result.readings} == {
        ("ok", "bytes", "perf")
    }


OLD_KERNEL = [f"{name} --kernel 6.1" for name in ("jkt", "ivt", "bdx", "skx", "clx", "icx", "spr")]


@on(*SERVERS, *OLD_KERNEL[-1:], long=OLD_KERNEL[:-1])
def test_exact_bytes_in_the_right_channels(lab):
    assert_exact(lab, lab.run(f"{BY_CHANNEL} -- {MOVE}"))
