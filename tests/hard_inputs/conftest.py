import pytest

from routes import ROUTES


@pytest.fixture(params=ROUTES, ids=str)
def route(request):
    return request.param
