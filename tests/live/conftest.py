from types import SimpleNamespace

import pytest

from ilpboost.live import fleet


@pytest.fixture
def wall(monkeypatch):
    """The wall clock, whose `seconds` a test moves on."""
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(fleet, "monotonic", lambda: clock.seconds)
    return clock
