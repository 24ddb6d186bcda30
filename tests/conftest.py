import pytest

import support


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda", "emulated"], help="where the shared tests run")
    parser.addoption("--examples", type=int, help="how many seeded examples each property test gets")


def pytest_configure(config):
    if config.getoption("device") == "emulated":
        import emulation

        emulation.install()
    support.use_device(config.getoption("device"))
    support.Place.examples = config.getoption("examples") or support.Place.examples


def pytest_ignore_collect(collection_path, config):
    """Dask imports more of CuPy than the stand-in has."""
    return (config.getoption("device") == "emulated" and collection_path.name == "test_dask.py") or None


def pytest_collection_modifyitems(config, items):
    """On a device, run the property tests and those marked for it."""
    if config.getoption("device") != "cpu":
        items[:] = [item for item in items if item.get_closest_marker("device")]


@pytest.fixture(params=[1, 3], ids=["serial", "threaded"])
def threads(request):
    with support.threaded(request.param):
        yield request.param
