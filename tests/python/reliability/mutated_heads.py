"""The shipped answer heads, each time with one thing wrong. The format is safetensors."""

import json
import math
import struct

from harness import ROOT

SHIPPED = (ROOT / "weights/answer.safetensors").read_bytes()
_HEADER_END = 8 + int.from_bytes(SHIPPED[:8], "little")


def cut_short(rng):
    return SHIPPED[: rng.randrange(rng.choice([_HEADER_END, len(SHIPPED)]))]


def flipped_in_header(rng):
    file = bytearray(SHIPPED)
    file[rng.randrange(_HEADER_END)] ^= 1 << rng.randrange(8)
    return bytes(file)


def of_another_task(rng):
    return (ROOT / f"weights/{rng.choice(['causal', 'match', 'rerank', 'verify'])}.safetensors").read_bytes()


def _changing_a_tensor(change):
    """`change` gets the tensor's entry in the header, and a view of its bytes."""

    def mutation(rng):
        header, values = json.loads(SHIPPED[8:_HEADER_END]), bytearray(SHIPPED[_HEADER_END:])
        entry = header[rng.choice(sorted(header.keys() - {"__metadata__"}))]
        change(rng, entry, memoryview(values)[slice(*entry["data_offsets"])])
        encoded = json.dumps(header).encode()
        return len(encoded).to_bytes(8, "little") + encoded + values

    return mutation


def _filled_with(value):
    def fill(_, entry, values):
        assert entry["dtype"] == "F32"
        values[:] = struct.pack("<f", value) * (len(values) // 4)

    return _changing_a_tensor(fill)


def _reshape(rng, entry, _):
    count = math.prod(entry["shape"])
    entry["shape"] = rng.choice([[count], [1, count], [count, 1, 1], entry["shape"][::-1], [2**62, 4]])


def _retype(rng, entry, _):
    entry["dtype"] = rng.choice(["I32", "U32"])


MUTATIONS = {
    "cut short": cut_short,
    "a bit flipped in the header": flipped_in_header,
    "of another task": of_another_task,
    "a tensor of another shape": _changing_a_tensor(_reshape),
    "a tensor of another type": _changing_a_tensor(_retype),
    "a tensor of zeros": _filled_with(0),
    "a tensor of the largest numbers allowed": _filled_with(1e4),
    "a tensor of huge numbers": _filled_with(3e38),
    "a tensor of infinities": _filled_with(math.inf),
    "a tensor of NaNs": _filled_with(math.nan),
}
