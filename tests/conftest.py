import pytest

from support import threaded


@pytest.fixture(params=[1, 3], ids=["serial", "threaded"])
def threads(request):
    with threaded(request.param):
        yield request.param
