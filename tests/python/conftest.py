import os

import pytest

import cubist as cb

REQUIRED = os.environ.get("CUBIST_TEST_REQUIRE", "").split(",")


def _devices():
    for info in cb.devices():
        is_required = info.name.partition(":")[0] in REQUIRED
        absent = pytest.mark.skip(reason=f"{info.name} is absent: {info.description}")
        yield pytest.param(info.name, marks=() if info.available or is_required else absent)


@pytest.fixture(params=list(_devices()))
def device(request):
    """Each device in turn, as the current one."""
    with cb.Device(request.param) as opened:
        yield opened


@pytest.fixture
def check():
    """The interpreter, for what does not depend on the device."""
    with cb.Device("check") as opened:
        yield opened


@pytest.fixture
def untuned_cpu():
    with cb.Device("cpu", tune=False) as opened:
        yield opened
