import io
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objnav.core.errors import DataError
from staging.members import members_of
from tests.staging.helpers import archives, tar_of, write_archives, zip_of

TAR, ZIP = "hm3d-example-habitat-v0.2.tar", "objectnav_mp3d_v1.zip"
SOUND = {"scene/first.glb": b"1" * 1024, "scene/second.glb": b"2" * 1024}


def refused(stage, name, data):
    stage.publish(name, data)
    output = stage("hm3d_example" if name == TAR else "mp3d_v1", status=2)
    assert all("scene_dataset_config" in path for path in stage.tree())
    assert not list(stage.root.rglob("*.part"))
    assert not (stage.root / "objnav-data.json").exists() or list(stage.record["staged"]) == []
    return output


@pytest.mark.parametrize(("name", "pack"), [(TAR, tar_of), (ZIP, zip_of)])
@pytest.mark.parametrize("member", ["../../../../outside", "val/..\\..\\outside", "{}/outside"])
def test_members_that_would_leave_the_target_are_refused(stage, tmp_path, name, pack, member):
    assert "would leave" in refused(stage, name, pack({**SOUND, member.format(tmp_path): b"x"}))
    assert not list(tmp_path.rglob("outside"))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_links_and_devices_are_refused(stage, tmp_path, kind):
    buffer, info = io.BytesIO(), tarfile.TarInfo("scene")
    info.type, info.linkname = kind, str(tmp_path)
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.addfile(info)
    assert "is a link" in refused(stage, TAR, buffer.getvalue())


def test_an_archive_that_unpacks_far_larger_is_refused(stage):
    assert "far more than its size" in refused(stage, ZIP, zip_of({"val/val.json.gz": bytes(70 << 20)}))


@pytest.mark.parametrize(
    "size", [100, 1000, 1536, 2000], ids=["header", "member", "between", "second header"]
)
def test_a_tar_that_is_cut_short_is_refused(stage, size):
    assert "cut short" in refused(stage, TAR, tar_of(SOUND)[:size])


def test_a_zip_with_a_damaged_member_stages_nothing(stage):
    damaged = bytearray(archives()[ZIP])
    damaged[damaged.index(b"val/content/8194nk5LbLH") + 200] ^= 0xFF
    assert "damaged" in refused(stage, ZIP, bytes(damaged))


def test_an_archive_without_the_split_is_refused(stage):
    assert "lacks the files" in refused(stage, ZIP, zip_of({"train/train.json.gz": b""}))


@pytest.mark.parametrize("content", [b'{"code":"not.found"}', b"<html>Sign in</html>"])
def test_a_saved_error_in_the_archives_folder_is_named_and_kept(stage, tmp_path, content):
    folder = write_archives(tmp_path / "archives")
    (folder / TAR).write_bytes(content)
    assert "is not an archive" in stage("hm3d_example", "--archives", folder, status=2)
    assert (folder / TAR).read_bytes() == content


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(data=st.data())
def test_damage_anywhere_is_a_data_error_or_harmless(tmp_path_factory, pack, data):
    packed = bytearray(pack({"scène/a.glb": b"abc"})[:3072])
    for _ in range(3):
        packed[data.draw(st.integers(0, len(packed) - 1))] = data.draw(st.integers(0, 255))
    file = tmp_path_factory.getbasetemp() / "damaged-archive"
    file.write_bytes(packed)
    try:
        with members_of(file, is_zip=pack is zip_of) as members:
            for member in members:
                assert len(member.open().read()) <= member.size
                assert ".." not in member.parts
    except DataError as error:
        assert str(file) in str(error)
