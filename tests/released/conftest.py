import pytest

from released.stored import copy_fixtures


@pytest.fixture
def folder(tmp_path):
    return copy_fixtures(tmp_path)
