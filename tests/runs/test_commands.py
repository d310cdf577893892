"""Which arguments of a recorded command may change the method."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.runs.identity.commands import launch_differences, method_arguments


def differing(*commands):
    return launch_differences([{"arguments": method_arguments(shlex.split(each))} for each in commands])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("python run.py --gpu 0 --scenes first.txt", "/env/bin/python3.9 run.py --scenes second.txt --gpu=1"),
        ("python run.py --split-num 8 --split-id 0", "python run.py --split-num 8 --split-id 7"),
        ("python main.py --split_l 0 --split_r 5 --sem_gpu_id 0", "python main.py --split_l 5 --split_r 9"),
        (
            "env CUDA_VISIBLE_DEVICES=0 python run.py 0 100",
            "env CUDA_VISIBLE_DEVICES=1 python run.py 100 200",
        ),
        ("python run.py --cfg a TORCH_GPU_ID 0", "python run.py --cfg a TORCH_GPU_ID 1"),
        (
            "python -m run habitat.dataset.content_scenes=[a]",
            "python -m run habitat.dataset.content_scenes=[b]",
        ),
        ("bash -c 'python run.py --part 0'", "bash -c 'python run.py --part 1 --exp_name second --resume'"),
    ],
)
def test_choosing_a_part_a_gpu_or_an_outputs_place_is_normal(first, second):
    assert differing(first, second) == []


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("run.py --ckpt a.pt --gpu 0", "run.py --ckpt b.pt --gpu 1", ["--ckpt"]),
        ("run.py", "run.py --use-oracle", ["--use-oracle"]),
        (
            "run.py --ckpt-index 3 --end_threshold 1",
            "run.py --ckpt-index 4 --end_threshold 2",
            ["--ckpt-index", "--end_threshold"],
        ),
        (
            "run.py --gpu 0 EVAL_CKPT_PATH_DIR a",
            "run.py --gpu 0 EVAL_CKPT_PATH_DIR b",
            ["EVAL_CKPT_PATH_DIR"],
        ),
        ("run.py +policy.name=a", "run.py +policy.name=b", ["policy.name"]),
        ("python run.py small", "python run.py large", ["argument 1"]),
        ("python -m mine", "python -m theirs", ["-m"]),
    ],
)
def test_any_other_argument_is_named(first, second, names):
    assert differing(first, second) == names


def test_a_file_is_compared_by_its_content():
    def launch(path, content):
        return {"arguments": {"--ckpt": path}, "digests": {"file --ckpt": content}}

    assert launch_differences([launch("/a/x.pt", "1"), launch("/b/x.pt", "1")]) == []
    assert launch_differences([launch("x.pt", "1"), launch("x.pt", "2")]) == ["--ckpt"]
    assert launch_differences([launch("x.log", "1"), launch("x.log", "output")]) == []
    missing = {"arguments": {"--ckpt": "hub/name"}, "digests": {}}
    assert launch_differences([launch("x.pt", "1"), launch("x.pt", "1"), missing]) == ["--ckpt"]


@given(st.lists(st.text("-=_.'\" aA0+c", max_size=6), max_size=8), st.integers(0, 7))
def test_any_words_are_read_and_a_gpu_never_matters(words, gpu):
    command = ["python", "run.py", *words]
    assert method_arguments([*command, "--gpu", str(gpu)]) == method_arguments(command)
