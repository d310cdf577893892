import contextlib
import json
import zipfile

from click.testing import CliRunner

from objnav.analysis.packing.pack import About, write_pack
from objnav.cli import main
from objnav.runs.reader import load_runs


def pack(run, out, **about):
    write_pack(load_runs(run), out, About(**about))
    return out


def objnav(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(file, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def documents_of(file):
    """Each member as a document, or as a list of documents."""
    return {
        name: list(map(json.loads, content.splitlines())) if name.endswith(".jsonl") else json.loads(content)
        for name, content in members_of(file).items()
    }


def write_documents(file, documents):
    members = {}
    for name, document in documents.items():
        lines = document if name.endswith(".jsonl") else [document]
        members[name] = "".join(json.dumps(line) + "\n" for line in lines)
    return write_zip(file, members)


@contextlib.contextmanager
def editing_pack(file, out):
    documents = documents_of(file)
    yield documents
    write_documents(out, documents)
