import os
import sys

import pytest
import warm
from hypothesis import HealthCheck, settings
from world import World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
NO_SKIPS = bool(os.environ.get("TAKEBACK_NO_SKIPS"))


def pytest_addoption(parser):
    parser.addoption(
        "--no-shortcuts", action="store_true", help="start Python for every command, and really sync the disk"
    )


def takes_shortcuts(config):
    # Windows has no fork, and macOS's libraries are not safe in one.
    return sys.platform == "linux" and not config.getoption("--no-shortcuts")


def pytest_configure(config):
    if takes_shortcuts(config):
        warm.is_enabled = True
        os.fsync = os.fstat  # only a power cut would show the difference; a bad descriptor still fails


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One more than the cores, which stay busy while a test waits. None leaves it to pytest-xdist."""
    return len(os.sched_getaffinity(0)) + 1 if takes_shortcuts(config) else None


@pytest.fixture(autouse=True)
def scratch_home(tmp_path):
    """No test can reach the real home, whether or not it makes a World."""
    outer, mask = dict(os.environ), os.umask(0o022)
    kept = {
        name: value
        for name, value in outer.items()
        if name in ("PATH", "SYSTEMROOT", "PATHEXT", "COMSPEC") or name.startswith("PYTEST")
    }
    os.environ.clear()
    os.environ.update(kept, HOME=str(tmp_path / "nobody"), USERPROFILE=str(tmp_path / "nobody"))
    yield outer
    os.environ.clear()
    os.environ.update(outer)
    os.umask(mask)


@pytest.fixture
def w(tmp_path):
    return World(tmp_path)


@pytest.fixture
def plain(tmp_path):
    """A project that is not a git repository."""
    return World(tmp_path, git=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and NO_SKIPS:
        report.outcome, report.longrepr = (
            "failed",
            f"Skipped although TAKEBACK_NO_SKIPS is set: {report.longrepr}",
        )
    return report
