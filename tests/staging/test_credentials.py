import pytest

from tests.staging.helpers import TOKEN, ArchiveServer, archives
from tests.staging.server import AUTHORIZATION, TOKEN_ID, TOKEN_SECRET, UNAUTHORIZED, reply

MINI = ("hm3d_v1", "--split", "val_mini")
CONFIGS, HABITAT = "hm3d-minival-semantic-configs-v0.2.tar", "hm3d-minival-habitat-v0.2.tar"
NO_ACCESS = b'{"code":"not.found","message":"Not Found"}'
LOGIN_PAGE = b"\n<!DOCTYPE html><html><body>Sign in</body></html>"


def everything_written(stage):
    return b"".join(file.read_bytes() for file in stage.root.rglob("*") if file.is_file()).decode("latin-1")


def token_files(folder, token_id, secret, encoding="utf-8"):
    for name, text in zip(TOKEN, (token_id, secret)):
        (folder / name).write_bytes(text.encode(encoding))
    return {**dict.fromkeys(TOKEN, ""), **{f"{name}_FILE": str(folder / name) for name in TOKEN}}


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, UNAUTHORIZED, "token was rejected"),
        (200, UNAUTHORIZED, "token was rejected"),
        (404, NO_ACCESS, "has no access"),
        (200, NO_ACCESS, "has no access"),
        (200, LOGIN_PAGE, "A login page"),
    ],
)
def test_a_failing_token_stops_at_the_small_archive(stage, server, status, body, message):
    server.faults[CONFIGS] = [reply(status, body)]
    assert message in stage(*MINI, "--if-token", status=2)
    assert server.names == [CONFIGS]
    assert stage.tree() == {}
    assert not (stage.root / "objnav-data.json").exists()


def test_the_token_is_tested_again_before_later_large_downloads(stage, server):
    stage(*MINI, "--no-semantics")
    server.requests.clear()
    output = stage(*MINI, env={**TOKEN, "MATTERPORT_TOKEN_SECRET": "wröng-€"}, status=2)
    assert "token was rejected" in output
    assert "wröng" not in output
    assert server.names == [CONFIGS]


def test_without_a_token_nothing_starts(stage, server):
    assert "MATTERPORT_TOKEN_ID" in stage(*MINI, env={}, status=2)
    assert (server.requests, stage.root.exists()) == ([], False)


@pytest.mark.parametrize("form", ["unset", "empty files", "missing files"])
def test_if_token_says_that_the_sample_will_be_served(stage, server, tmp_path, form):
    env = token_files(tmp_path, "", "\r\n") if form == "empty files" else {}
    if form == "missing files":
        env = {f"{name}_FILE": str(tmp_path / "missing") for name in TOKEN}
    output = stage(*MINI, "--if-token", env=env)
    assert "nothing licensed was staged" in output
    assert "sample houses will be served" in output
    assert (server.requests, stage.root.exists()) == ([], False)


def test_if_token_still_stages_what_needs_none(stage):
    output = stage("hm3d_v1", "r2r", "--if-token", env={})
    assert "nothing licensed was staged for hm3d_v1 val" in output
    assert list(stage.record["staged"]) == ["r2r val_unseen"]


def test_half_a_token_is_a_mistake(stage):
    output = stage(*MINI, "--if-token", env={"MATTERPORT_TOKEN_ID": TOKEN_ID}, status=2)
    assert "MATTERPORT_TOKEN_SECRET is empty" in output


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_token_files_are_read_as_people_save_them(stage, server, tmp_path, ending, encoding):
    output = stage(*MINI, env=token_files(tmp_path, TOKEN_ID + ending, TOKEN_SECRET + ending, encoding))
    for request in server.requests:
        assert request.headers.get("Authorization") == (AUTHORIZATION if ".tar" in request.name else None)
    for secret in (TOKEN_ID, TOKEN_SECRET, AUTHORIZATION[6:]):
        assert secret not in output + everything_written(stage)


def test_a_token_file_in_another_encoding_is_refused_by_name(stage, tmp_path):
    output = stage(*MINI, env=token_files(tmp_path, TOKEN_ID, TOKEN_SECRET, "utf-16"), status=2)
    assert "MATTERPORT_TOKEN_ID_FILE: it is not UTF-8" in output
    assert TOKEN_ID not in output


@pytest.mark.parametrize("host", ["127.0.0.2", "127.0.0.1"])
def test_a_redirect_to_another_host_or_port_is_followed_without_the_token(stage, server, host):
    try:
        other = ArchiveServer({"/signed": archives()[HABITAT]}, host)
    except OSError:
        pytest.skip(f"{host} is not a loopback address here")
    with other:
        server.faults[HABITAT] = [reply(302, headers={"Location": f"{other.url}/signed"})]
        stage(*MINI)
    assert ["Authorization" in request.headers for request in other.requests] == [False]


def test_a_mirror_gets_the_token_only_when_the_sources_file_says_so(stage, server):
    stage.sources.write_text(stage.sources.read_text().replace(',\n   "send_token": true', ""))
    assert "send_token" in stage(*MINI, status=1)
    assert ["Authorization" in request.headers for request in server.requests] == [False]


@pytest.mark.parametrize("fault", [None, reply(403), reply(503), lambda handler: None])
def test_a_private_mp3d_url_is_never_shown_or_stored(stage, server, fault):
    server.files["/s3cret-path/a.zip?key=s3cret"] = archives()["mp3d_habitat.zip"]
    server.faults["a.zip"] = [fault] * 7 if fault else []
    env = {**TOKEN, "OBJNAV_MP3D": server.url.replace("//", "//me:s3cret@") + "/s3cret-path/a.zip?key=s3cret"}
    output = stage("r2r", "--dry-run", env=env) + stage("r2r", env=env, status=1 if fault else 0)
    assert server.names[-1] == "a.zip"
    assert server.requests[-1].headers["Authorization"] != AUTHORIZATION
    assert "s3cret" not in output + everything_written(stage)


def test_a_mistyped_mp3d_url_is_not_shown(stage):
    assert "s3cret" not in stage("r2r", "--mp3d", "htp://me:s3cret@127.0.0.1/a.zip", status=2)


def test_mp3d_scenes_must_come_from_the_user(stage, server, tmp_path):
    stage.sources.write_text(
        stage.sources.read_text().replace(f'"url": "{server.url}/files/mp3d_habitat.zip",', "")
    )
    assert "--mp3d" in stage("r2r", status=2)
    assert server.requests == []
    (tmp_path / "mine.zip").write_bytes(archives()["mp3d_habitat.zip"])
    stage("r2r", "--mp3d", tmp_path / "mine.zip")
    assert (tmp_path / "mine.zip").exists()
