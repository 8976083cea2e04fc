import gc
import os
import secrets
import subprocess
import sys
from pathlib import Path

import pandas  # noqa: F401 (this process keeps it, for the tests that read exports with `datasets`)
import pytest
from hypothesis import settings

from tldcrawl.heap import collect_seldom

collect_seldom()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
WITHOUT_PANDAS = ROOT / "tests" / "without_pandas"
COSTLY_FIXTURES = ("demo", "installed_wordpress")
LONGEST_GROUPS = (*COSTLY_FIXTURES, "test_torture", "test_hostile_pages")


@pytest.fixture(scope="session", autouse=True)
def _clocks_of_the_session(tmp_path_factory):
    """Crawls share each domain's clock. Those of the tests must not meet the user's, or those of a parallel run."""
    os.environ["TLDCRAWL_CLOCKS"] = str(tmp_path_factory.mktemp("clocks"))


@pytest.fixture(scope="session", autouse=True)
def _commands_without_pandas():
    """The processes that tests start lack pandas, as a user's install does. PyArrow would load it in each of them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(WITHOUT_PANDAS), prepend=os.pathsep)
        patch.syspath_prepend(WITHOUT_PANDAS)  # for the workers of a pool
        yield


@pytest.fixture(autouse=True)
def _clocks_of_the_test(_clocks_of_the_session):
    shared = os.environ["TLDCRAWL_CLOCKS"]
    os.environ["TLDCRAWL_CLOCKS"] = f"{shared}/{secrets.token_hex(8)}"
    yield
    os.environ["TLDCRAWL_CLOCKS"] = shared


@pytest.fixture(autouse=True)
def _warnings_of_the_test(request):
    """A test that fails on any warning must not meet the open files and sockets in an earlier test's garbage."""
    if "recwarn" in request.fixturenames or request.node.get_closest_marker("filterwarnings"):
        gc.freeze()
        request.addfinalizer(gc.unfreeze)


@pytest.fixture(scope="session")
def shared_data():
    """Public test data that is kept beside the project, not in it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The tests on that data hold the accuracy floors. Where it is there, one that skips for any reason fails."""
    report = yield
    if report.skipped and "shared_data" in item.fixturenames and SHARED_DATA.is_dir():
        report.outcome, report.longrepr = "failed", f"../shared/data is there, so this must run. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def tldcrawl():
    """Runs the real command. It must exit with `code`, and never with a traceback."""

    def run(*words, stdin="", code=0, **how):
        done = subprocess.run(
            [sys.executable, "-m", "tldcrawl", *map(str, words)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            **how,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def web():
    from tests.crawl.testweb import Web

    web = Web()
    yield web
    web.close()


@pytest.fixture
def crawls(web, tmp_path):
    from tests.crawl.processes import Crawls

    crawls = Crawls(web, tmp_path)
    yield crawls
    crawls.close()


@pytest.fixture(scope="session")
def installed_wordpress():
    from tests import wordpress

    if not wordpress.is_installed():
        pytest.skip(f"needs Debian's {wordpress.PACKAGES}")
    with wordpress.running(wordpress.articles()) as site:
        yield site


@pytest.fixture
def wordpress(installed_wordpress, web):
    """A real WordPress at https://blad.fo/ behind `web`. The plugins that a test adds end with it."""
    web.otherwise = installed_wordpress.answer
    yield installed_wordpress
    installed_wordpress.remove_plugins()


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and parallel workers must all find the same names."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(items):
    """One xdist worker runs all the tests of a file, or of a costly fixture, so no other builds their fixtures again.

    The longest groups start first, so that no core idles at the end.
    """

    def group(item):
        return next((name for name in COSTLY_FIXTURES if name in item.fixturenames), item.path.stem)

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(key=lambda item: group(item) not in LONGEST_GROUPS)
