"""Choosing episodes by name, list, scene, goal and failure; extending a run; and several seeds."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav import ObjnavError, read_run
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split
from objnav.runs import load_run
from objnav.runs.merge import merge
from objnav.runs.selection import lists
from objnav.runs.selection.choice import EpisodeChoice
from tests.running.evaluation.helpers import editing, results
from tests.support import SAMPLE_INDEX, read_gz, real_episodes_root, run_objnav, write_gz

LISTINGS = open_split("sample").listings(with_starts=True)
NAMES = [f"{listing['scene']}/{listing['episode_id']}" for listing in LISTINGS]
NOTHING = dict.fromkeys(("subset", "limit", "shard", "episodes_file", "failed_in"))


def chosen(listings=LISTINGS, **options):
    choice = EpisodeChoice.from_arguments(
        **{"seed": 0, **NOTHING, "episodes": (), "scenes": (), "categories": (), **options}
    )
    return choice.among(listings, "sample val")


def names(**options):
    return list(map(str, chosen(**options)["episodes"]))


def test_names_add_up_and_the_other_options_narrow_them(tmp_path):
    (tmp_path / "list").write_text("scan/8\nflat/0\n")
    assert names(episodes=["storeys/4", ("flat", 3)]) == ["flat/3", "storeys/4"]
    assert names(categories="chair", scenes=["scan", "flat"]) == ["flat/3", "scan/8"]
    assert names(episodes="flat/3", episodes_file=tmp_path / "list", categories=["chair"]) == [
        "flat/3",
        "scan/8",
    ]
    assert names(scenes=["scan"], limit=2) == ["scan/0", "scan/1"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"episodes": ["storey/4"]}, "no episode 'storey/4'. The nearest: storeys/4,"),
        ({"episodes": ["4"]}, "Several scenes have an episode 4. Write SCENE/ID, as in flat/4"),
        ({"scenes": ["Flat"]}, "no scene 'Flat'. The nearest: flat,"),
        ({"categories": ["tv monitor"]}, "no category 'tv monitor'. The nearest: tv_monitor,"),
        ({"episodes": ["flat/3"], "scenes": ["scan"]}, "fits all of: named, scene scan"),
    ],
)
def test_what_does_not_exist_gets_the_nearest_names(options, words):
    with pytest.raises(ObjnavError, match=words):
        chosen(**options)


FORMS = [
    lambda picked: "\n".join(picked).encode(),
    lambda picked: "".join(f" {line}\r\n" for line in ["# die schönsten", "", *picked]).encode("utf-8-sig"),
    lambda picked: json.dumps(picked).encode(),
    lambda picked: json.dumps([name.split("/") for name in picked], indent=1).encode("utf-8-sig"),
    lambda picked: json.dumps([LISTINGS[NAMES.index(name)] for name in picked]).encode(),
]


@given(st.lists(st.sampled_from(NAMES), min_size=1), st.sampled_from(FORMS))
def test_a_list_is_read_as_people_save_it(tmp_path_factory, picked, form):
    file = tmp_path_factory.getbasetemp() / "picked"
    file.write_bytes(form(picked))
    assert names(episodes_file=file) == [name for name in NAMES if name in picked]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"# nothing\n", "lists no episode"),
        (b"[1, ", "--episodes takes UTF-8"),
        (b'[{"scene": "flat"}]', "--episodes takes UTF-8"),
        ("flat/1".encode("utf-16"), "--episodes takes UTF-8"),
        (b'{"seed": 1}', "has no 'episodes'"),
        (b"flat/1\n" * 20, "too much for a list"),
    ],
)
def test_a_bad_list_is_refused_in_words(content, words, tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "MAX_LIST_BYTES", 100)
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(ObjnavError, match=words):
        chosen(episodes_file=tmp_path / "list")


def test_a_subset_file_is_matched_by_content_since_its_ids_are_its_own(play, tmp_path):
    document = read_gz((SAMPLE_ROOT / SAMPLE_INDEX).parent / "content/scan.json.gz")
    document["episodes"] = document["episodes"][7:2:-4]
    summary = play("random", episodes_file=write_gz(tmp_path / "paper.json.gz", document))
    assert [record["episode_id"] for record in results(tmp_path / "run")] == ["3", "7"]
    assert "chosen episodes: listed in paper.json.gz" in summary["labels"]
    document["episodes"][0]["start_position"][0] += 0.5
    with pytest.raises(ObjnavError, match="play the file itself with --dataset"):
        chosen(episodes_file=write_gz(tmp_path / "other.json.gz", document))


def test_open_navs_subset_is_found_in_the_published_split():
    root = real_episodes_root()
    file = root / "others/OpenNav_R2R-CE_100_bertidx.json.gz"
    if not file.is_file():
        pytest.skip(f"needs Open-Nav's subset as {file}")
    selection = chosen(open_split("r2r", "val_unseen", root).listings(with_starts=True), episodes_file=file)
    assert {key.episode_id for key in selection["episodes"]} == {
        str(episode["episode_id"]) for episode in read_gz(file)["episodes"]
    }
    assert selection["chosen"]["sources"] == [f"listed in {file.name} (where 100 start facing another way)"]


@pytest.mark.slow
def test_failures_are_played_again_alike_and_the_run_is_labelled_and_verifies(
    random_run, play, tmp_path, caplog
):
    caplog.set_level(logging.WARNING)
    for shard in (1, 2):
        play(
            "random",
            failed_in=random_run,
            categories=["bed"],
            seed=7,
            shard=(shard, 2),
            out=tmp_path / f"{shard}",
        )
    run = merge([tmp_path / "1", tmp_path / "2"], tmp_path / "run")
    assert results(run.folder) == [r for r in results(random_run) if r["object_category"] == "bed"] != []
    label = f"chosen episodes: failed in {random_run.name}, category bed"
    verdict = verify(load_run(run.folder))
    assert (verdict.faults, label in verdict.to_json()["labels"], caplog.messages) == ([], True, [])
    with editing(run.folder / "run.json") as header:
        header["selection"]["chosen"]["categories"] = ["bed", "chair"]
    assert "its episodes are not those" in verify(load_run(run.folder)).faults[0]


@pytest.mark.slow
def test_failed_in_says_what_differs_and_refuses_other_episodes(
    random_run, play, shared_server, tmp_path, caplog
):
    play("oracle", failed_in=random_run, limit=1)
    assert "seed was 7 and is 0" in caplog.text
    with pytest.raises(ObjnavError, match="No episode failed"):
        play("oracle", failed_in=tmp_path / "run", out=tmp_path / "none")
    with pytest.raises(ObjnavError, match="is not a run on the episodes of sample_vln val"):
        play("oracle", failed_in=random_run, servers=[shared_server("sample_vln")], out=tmp_path / "vln")


@pytest.mark.slow
@pytest.mark.parametrize("option", ["limit", "subset"])
def test_raising_a_count_extends_a_run_and_lowering_it_is_refused(option, play, tmp_path):
    play("random", **{option: 2})
    first = read_run(tmp_path / "run").episodes
    assert play("random", **{option: 4})["complete"]
    assert all(record in read_run(tmp_path / "run").episodes for record in first)  # with its seconds
    assert not verify(load_run(tmp_path / "run")).faults
    with pytest.raises(ObjnavError, match=f"{option} was 4, now 3"):
        play("random", **{option: 3})


@pytest.mark.slow
def test_seeds_play_the_same_episodes_and_give_a_mean_and_a_deviation(shared_server, tmp_path):
    command = ("eval", "--agent", "random", "--server", shared_server(), "--subset", 2, "--out", tmp_path)
    assert "standard deviation over seeds 3, 10." in run_objnav(*command, "--seeds", "3,10").stdout
    first, second = (read_run(tmp_path / f"seed-{seed}").episodes for seed in (3, 10))
    assert (
        [str(r.key) for r in first]
        == [str(r.key) for r in second]
        == names(subset=2)
        != names(subset=2, seed=3)
    )
    assert first[0].actions != second[0].actions
    verdicts = json.loads(run_objnav("verify", tmp_path, "--strict", "--json").stdout)
    assert [(name, each["verdict"]) for name, each in verdicts.items()] == [
        ("seed-3", "VERIFIED"),
        ("seed-10", "VERIFIED"),
    ]
    assert "holds a run for each seed" in run_objnav(*command).stderr
    with pytest.raises(ObjnavError, match=r"Name one, such as .*seed-3"):
        read_run(tmp_path)
