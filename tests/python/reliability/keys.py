"""A server with a key of each kind, and a fact in each of two namespaces."""

from contextlib import contextmanager

from harness import Server, bearer, put

WRITER, READER, TENANT, TENANT_READER = (f"{name}-secret-7f3a9c1e5b" for name in ["all", "read", "held", "held-read"])
KEYS = [WRITER, READER, TENANT, TENANT_READER]
# The tenant's keys are held to `OWN`. A comparison of prefixes would let them into the other.
OWN, OTHER = "acme", "acme-rival"
KEYS_FILE = f"""
[[key]]
secret = "{WRITER}"
access = "write"

[[key]]
secret = "{READER}"
access = "read"

[[key]]
secret = "{TENANT}"
access = "write"
namespaces = ["{OWN}"]

[[key]]
secret = "{TENANT_READER}"
access = "read"
namespaces = ["{OWN}"]
"""


@contextmanager
def guarded_server(folder, *flags):
    (folder / "keys.toml").write_text(KEYS_FILE)
    # With no such model, a call that is let in fails at once, and spares the time to load one.
    flags += ("--causal-model", folder / "absent")
    with Server(folder / "data", "--keys", folder / "keys.toml", *flags) as server:
        for namespace in (OWN, OTHER):
            server.write(namespace, put("Velmora", "capital", "Tarn"), metadata=bearer(WRITER))
        yield server
