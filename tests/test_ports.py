import subprocess
import sys

from tests import servers
from tests.ports import free_port


def test_two_runs_at_once_get_different_ports():
    ours = {free_port() for _ in range(3)}
    script = "from tests.ports import free_port; print(*(free_port() for _ in range(150)))"
    printed = subprocess.check_output([sys.executable, "-c", script], env=servers.environment({}))
    theirs = set(map(int, printed.split()))
    assert len(theirs) == 150
    assert not ours & theirs
