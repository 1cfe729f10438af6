import pytest

from support.guest import Guest
from support.native import LONG

running = {}


def shut_down():
    while running:
        running.popitem()[1].close()


@pytest.fixture
def lab(request):
    """A test leaves the machine as it found it, or sets `lab.is_spoilt` for a new boot."""
    machine = request.param
    if machine not in running or running[machine].is_spoilt:
        shut_down()
        running[machine] = Guest(*machine.split())
    return running[machine]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    if (yield).get_result().failed:
        for guest in running.values():
            guest.is_spoilt = True


def pytest_collection_modifyitems(config, items):
    if not LONG:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    items.sort(key=lambda item: item.callspec.params["lab"])


def pytest_sessionfinish():
    shut_down()
