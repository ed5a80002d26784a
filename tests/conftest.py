import pytest

from tests.support.accounts import Account
from tests.support.cli import FIXTURES, Cli
from tests.support.mcp import Server
from tests.support.programs import build_program
from tests.support.simulated_device import AdbServer


@pytest.fixture
def rea(tmp_path, monkeypatch):
    """The command line, with a workspace of its own. Some tools write files, so it also has a folder to run in."""
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path / "home")


@pytest.fixture
def serve(rea):
    """Starts MCP servers on the same workspace as `rea`."""
    servers = []

    def start(*flags, **variables):
        servers.append(Server({**rea.environment, **variables}, *flags))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def with_device(tmp_path):
    """The variables that lead adb to a simulated device, and away from the user's own."""
    with AdbServer(tmp_path / "adb") as server:
        server.plug_in()
        yield server.variables


@pytest.fixture
def phone(rea, tmp_path):
    """A simulated device, which is the only one that `rea` sees."""
    with AdbServer(tmp_path / "adb") as server:
        rea.environment |= server.variables
        yield server.plug_in()


@pytest.fixture
def temporary(rea, tmp_path):
    """Where rea makes its private folders."""
    (tmp_path / "temporary").mkdir()
    rea.environment["TMPDIR"] = str(tmp_path / "temporary")
    return tmp_path / "temporary"


@pytest.fixture
def account(tmp_path):
    return Account(tmp_path)


@pytest.fixture(scope="session")
def notes(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("notes") / "notes", "-g", FIXTURES / "notes.c")
