import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objnav.core.errors import DataError
from staging.archives import PUBLISHED
from staging.sources import Sources

NAME = "objectnav_hm3d_v1.zip"


def read(folder, document, encoding="utf-8"):
    file = folder / "sources.json"
    file.write_text(json.dumps(document, indent=1).replace("\n", "\r\n"), encoding)
    sources = Sources()
    sources.override(file)
    return sources


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mirror_keeps_the_known_hash_and_hides_its_credentials(tmp_path, encoding):
    url = "http://me:pw@127.0.0.1/a.zip?key=1"
    archive = read(tmp_path, {"archives": {NAME: {"url": url}}}, encoding).archives[NAME]
    assert (archive.url, archive.sha256) == (url, PUBLISHED[NAME].sha256)
    assert archive.origin == "http://127.0.0.1/a.zip"
    assert [archive.standing(sha256) for sha256 in (archive.sha256, "0" * 64)] == ["official", "unofficial"]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "must be a JSON object"),
        ({"format_version": 2}, "Upgrade objnav"),
        ({"archive": {}}, "Did you mean 'archives'"),
        ({"archives": {"objectnav_hm3d_v3.zip": {}}}, "Did you mean"),
        ({"archives": {NAME: {"url": "file:///a"}}}, "must start with http"),
        ({"archives": {NAME: {"sha256": "abc"}}}, "64 hexadecimal"),
        ({"archives": {NAME: {"bytes": -1}}}, "whole number"),
        ({"counts": {"hm3d": {}}}, "Unknown dataset"),
        ({"counts": {"v1": {"val": {"episodes": 3}}}}, "'scenes' is missing"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, document, message):
    with pytest.raises(DataError, match=rf"sources\.json.*{message}"):
        read(tmp_path, document)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.sampled_from(["url", "sha256", "bytes", "send_token"]), _JSON)
def test_any_value_is_taken_or_refused_by_name(tmp_path_factory, key, value):
    try:
        archive = read(tmp_path_factory.getbasetemp(), {"archives": {NAME: {key: value}}}).archives[NAME]
    except DataError as error:
        assert key in str(error)
    else:
        assert getattr(archive, {"bytes": "size", "send_token": "needs_token"}.get(key, key)) == value
