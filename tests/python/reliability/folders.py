"""Harms the files of a data folder, and examines it."""

from harness import BINARY, run


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check(data):
    """The exit status and the words of `factmem check`, which may change nothing."""
    before = files_in(data)
    done = run(BINARY, "check", "--data", data, check=False)
    said = done.stdout + done.stderr
    assert files_in(data) == before, "the check changed the folder"
    assert "panicked" not in said, said
    return done.returncode, said


def flipped(content, offset, bit):
    return content[:offset] + bytes([content[offset] ^ 1 << bit]) + content[offset + 1 :]


def non_zero_offset(rng, content):
    while not content[offset := rng.randrange(len(content))]:
        pass
    return offset
