import os
import shutil
from dataclasses import replace

import pytest

from cst_indexer.servers import connection
from tests.contract.company import CompanyIndex
from tests.contract.proxy import Proxy
from tests.contract.servers import ENGINES, new_alias
from tests.contract.workspace import Workspace


@pytest.fixture(autouse=True)
def quick_and_anonymous(monkeypatch):
    """The developer's own credentials stay out of the tests, and retries do not wait."""
    for variable in [name for name in os.environ if name.startswith("CST_") and "_TEST_" not in name]:
        monkeypatch.delenv(variable)
    monkeypatch.setattr(connection, "PAUSES", (0.01,) * len(connection.PAUSES))


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def alias(engine):
    with new_alias(engine) as alias:
        yield alias


@pytest.fixture
def proxy(alias):
    with Proxy(alias.url) as proxy:
        yield proxy


@pytest.fixture
def proxied(alias, proxy):
    """The alias as reached through the proxy."""
    return replace(alias, url=proxy.url)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    return Workspace(folder), shutil.copytree(folder, tmp_path_factory.mktemp("pristine") / "copy")


@pytest.fixture
def workspace(trained):
    """As good as new, without training again."""
    workspace, pristine = trained
    shutil.rmtree(workspace.inputs)
    shutil.copytree(pristine, workspace.inputs)
    return workspace


@pytest.fixture
def company(alias, tmp_path):
    return CompanyIndex(alias, tmp_path / "index")
