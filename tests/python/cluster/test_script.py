"""scripts/cluster.py, run as a command."""

import signal
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from harness import BINARY, PATIENCE, ROOT, Client, environment, put

from .servers import assert_alike


def test_it_serves_one_memory_until_ctrl_c_and_leaves_nothing():
    command = [sys.executable, ROOT / "scripts/cluster.py", "--binary", BINARY]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as script:
        try:
            lines = [line.split() for line in takewhile(lambda line: "is ready" not in line, script.stdout)]
            [folder] = [Path(words[1]) for words in lines if words[0] == "folder"]
            clients = [Client(words[1].rstrip(",")) for words in lines if words[0] == "server"]
            for number, client in enumerate(clients):
                client.write("default", put("Velmora", "port", f"Bay {number}"), timeout=PATIENCE)
            assert assert_alike(clients)["default"][0].facts == 3
            children = Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text().split()
        finally:
            script.send_signal(signal.SIGINT)
        assert script.wait(PATIENCE) == 0
    assert len(children) == 7
    assert not [child for child in children if Path("/proc", child).exists()]
    assert not folder.exists()
