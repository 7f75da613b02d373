"""Servers that share a memory over real etcd members and a real S3 server, all on loopback.

They are skipped unless `etcd` and `weed` are on PATH. With REQUIRE_CLUSTER=1 they fail instead.
"""

import sys

from harness import ROOT

sys.path.append(str(ROOT))
