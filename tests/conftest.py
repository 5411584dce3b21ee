import os
import shutil

import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on every core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # shrinking a rule set through Prolog takes minutes
)
settings.load_profile("seeded")


def require(program, package):
    path = shutil.which(program)
    if path is None:
        reason = f"{program} is not installed; on Debian or Ubuntu: apt install {package}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


@pytest.fixture(scope="session")
def swipl():
    return require("swipl", "swi-prolog-nox")


@pytest.fixture(scope="session")
def gprolog():
    return require("gprolog", "gprolog")
