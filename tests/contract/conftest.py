import pytest

from tests.contract.isolation import Unavailable
from tests.contract.lab import CLIS, Lab


@pytest.fixture
def lab(bubblewrap, tmp_path_factory, repo):
    try:
        made = Lab(tmp_path_factory.mktemp("lab"), repo)
    except Unavailable as why:
        pytest.skip(str(why))
    yield made
    made.close()


@pytest.fixture(params=CLIS)
def cli(request):
    return request.param
