"""A file past a limit is refused with the limit's number, within a cap on memory, and nothing of it is imported."""

import gzip
import zipfile

import pytest
from harness import BINARY, run

from .amounts import GIB, MIB, assert_names
from .contents import export
from .sizes import long_only

LONGEST_LINE, MOST_UNZIPPED, LARGEST_WORKBOOK = 64 * MIB, 4 * GIB, GIB
MOST_MEMORY = GIB

# A good line, and the start of one that goes on too long.
OPENINGS = {
    "jsonl": b'{"fact": {"subject": "Velmora", "relation": "capital", "object": "Tarn"}}\n{"entity": {"id": "',
    "csv": b"subject,relation,object\nVelmora,capital,Tarn\nTarn,motto,",
    "nt": b'<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> "',
    "ttl": b'<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> "',
    "md": b"# Tarn\n",
}
SHEET = "xl/worksheets/sheet1.xml"
RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORKBOOK = {
    "_rels/.rels": f"""<Relationships>
        <Relationship Id="r1" Type="{RELATIONSHIP}/officeDocument" Target="xl/workbook.xml"/></Relationships>""",
    "xl/workbook.xml": f"""<workbook xmlns:r="{RELATIONSHIP}">
        <sheets><sheet name="Towns" sheetId="1" r:id="r1"/></sheets></workbook>""",
    "xl/_rels/workbook.xml.rels": f"""<Relationships>
        <Relationship Id="r1" Type="{RELATIONSHIP}/worksheet" Target="/{SHEET}"/></Relationships>""",
}


def refusal(server, namespace, file):
    capped = ["prlimit", f"--data={MOST_MEMORY}", BINARY]
    done = run(*capped, "import", file, "--server", server.address, "--namespace", namespace, check=False)
    assert done.returncode == 1, done.stderr
    assert file.name in done.stderr
    assert export(server, namespace) == (0, [])
    return done.stderr


def write_gzip(file, opening, piece, pieces, ending=b""):
    """Members of a gzip file are read one after another, so the piece is compressed only once."""
    file.write_bytes(gzip.compress(opening) + gzip.compress(piece) * pieces + gzip.compress(ending))
    return file


@pytest.mark.parametrize("length", [LONGEST_LINE, 2 * MOST_MEMORY], ids=["just past", "larger than memory"])
@pytest.mark.parametrize("format", OPENINGS)
def test_an_overlong_line_is_refused(server, namespace, tmp_path, format, length):
    file = write_gzip(tmp_path / f"long.{format}.gz", OPENINGS[format], b"x" * MIB, length // MIB, b"x\n")
    assert_names(refusal(server, namespace, file), LONGEST_LINE)


@long_only
def test_a_file_that_unzips_past_the_limit_is_refused(server, namespace, tmp_path):
    first_line, blank_line = OPENINGS["jsonl"].splitlines(keepends=True)[0], b" " * (MIB - 1) + b"\n"
    file = write_gzip(tmp_path / "vast.jsonl.gz", first_line, blank_line, MOST_UNZIPPED // MIB)
    assert_names(refusal(server, namespace, file), MOST_UNZIPPED)


@pytest.fixture(scope="module")
def vast_workbook(tmp_path_factory):
    file = tmp_path_factory.mktemp("workbook") / "vast.xlsx"
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
        for name, content in WORKBOOK.items():
            workbook.writestr(name, content)
        with workbook.open(SHEET, "w") as sheet:
            sheet.write(b'<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>')
            for _ in range(LARGEST_WORKBOOK // MIB):
                sheet.write(b"x" * MIB)
            sheet.write(b"</t></is></c></row></sheetData></worksheet>")
    return file


def test_a_workbook_that_unpacks_past_the_limit_is_refused(server, namespace, vast_workbook):
    assert_names(refusal(server, namespace, vast_workbook), LARGEST_WORKBOOK)


def test_a_workbook_cannot_pass_by_declaring_a_false_size(server, namespace, tmp_path, vast_workbook):
    with zipfile.ZipFile(vast_workbook) as workbook:
        true_size, false_size = (size.to_bytes(4, "little") for size in (workbook.getinfo(SHEET).file_size, 1000))
    file = tmp_path / "modest.xlsx"
    file.write_bytes(vast_workbook.read_bytes().replace(true_size, false_size))
    assert "larger than its declared" in refusal(server, namespace, file)
