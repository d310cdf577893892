"""The pretrained models. They load by name, and run on a GPU if there is one."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np
import torch
import transformers
from PIL import Image

from objnav import ObjnavError, Observation

from .detection import Detection

_COCO_NAMES = {"sofa": "couch", "plant": "potted plant", "tv_monitor": "tv", "table": "dining table"}
# For models that take any size. Their usual 800 pixels cost four times as much.
_DETECTOR_SIZE = {"shortest_edge": 360, "longest_edge": 720}
_LEAST_CLASS_SCORE = 0.5
_LEAST_TEXT_SCORE, _SURE_TEXT_SCORE = 0.08, 0.25  # such models' scores run far lower

_CROP_MARGIN = 0.15
_GLANCE_SIZE = {"height": 128, "width": 160}  # enough to tell one kind of room from another
# What a home holds. The goal is judged against these, since a model's scores mean little alone.
_HOUSEHOLD = (
    "chair, sofa, bed, table, desk, cabinet, shelf, toilet, bidet, sink, bathtub, shower, plant, lamp, "
    "tv monitor, picture, mirror, window, door, wall, stairs, refrigerator, oven, washing machine, "
    "fireplace, bin, box, bag, rug, curtain"
)
_ROOMS = ["living room", "bedroom", "bathroom", "kitchen", "dining room", "office", "hallway"]


def in_words(goal: str) -> str:
    return goal.replace("_", " ")


class ModelDetector:
    """Wraps any detector from transformers. `text_detector` is used for goals that it has no class for."""

    def __init__(self, name: str, text_detector: str, dtype: str) -> None:
        self._names, self._dtype = (name, text_detector), dtype
        self._pipelines: dict[str, Any] = {}
        self.revisions: dict[str, str] = {}
        self._classes = set() if _takes_text(name) else set(_config(name).id2label.values())
        self._pipeline(name)

    def detect(self, observation: Observation, goal: str) -> list[Detection]:
        image, (name, text_detector) = Image.fromarray(observation.rgb), self._names
        if labels := self._classes & {in_words(goal), _COCO_NAMES.get(goal)}:
            found = self._pipeline(name)(image, threshold=_LEAST_CLASS_SCORE)
            return [_detection(each, each["score"]) for each in found if each["label"] in labels]
        pipeline = self._pipeline(text_detector if self._classes else name)
        found = pipeline(image, [f"a photo of a {in_words(goal)}"], threshold=_LEAST_TEXT_SCORE, top_k=3)
        return [_detection(each, min(each["score"] / _SURE_TEXT_SCORE, 1)) for each in found]

    def _pipeline(self, name: str) -> Any:
        if name not in self._pipelines:
            task = "zero-shot-object-detection" if _takes_text(name) else "object-detection"
            pipeline = self._pipelines[name] = transformers.pipeline(task, name, dtype=self._dtype)
            self.revisions.update(_revision(name))
            if pipeline.image_processor.size.get("shortest_edge"):
                pipeline.image_processor.size = _DETECTOR_SIZE
        return self._pipelines[name]


class VisionLanguageModel:
    """A vision-language model with a shared embedding space, such as SigLIP or CLIP."""

    def __init__(self, name: str, dtype: str) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        config = _config(name, "Check its name, give its folder, or disable it with --agent-arg vlm=None.")
        model = transformers.AutoModel.from_pretrained(name, config=config, dtype=dtype)
        self._model = model.to(self._device)
        self.revisions = _revision(name)
        self._processor = transformers.AutoProcessor.from_pretrained(name)
        self._embeddings: dict[str, torch.Tensor] = {}

    @torch.inference_mode()
    def promise(self, rgb: np.ndarray, goal: str) -> float:
        """From 0 to 1: how much the view looks like the kinds of room that hold the goal."""
        rooms = self._texts([f"a photo of a {room}" for room in _ROOMS])
        holds_goal = self._chances(self._texts([f"a photo of a room with a {in_words(goal)}"])[0], rooms)
        return float(self._chances(self._picture(rgb, _GLANCE_SIZE), rooms) @ (holds_goal / holds_goal.max()))

    @torch.inference_mode()
    def agreement(self, rgb: np.ndarray, detection: Detection, goal: str) -> float:
        """From 0 to 1: the probability that a box contains the goal, and not another household object."""
        left, top, right, bottom = detection.box
        margin = round(_CROP_MARGIN * max(right - left, bottom - top)) + 1
        crop = rgb[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
        names = dict.fromkeys([in_words(goal), *_HOUSEHOLD.split(", ")])
        things = self._texts([f"a photo of a {name}" for name in names])
        return float(self._chances(self._picture(crop), things)[0])

    def _chances(self, embedding: torch.Tensor, choices: torch.Tensor) -> torch.Tensor:
        return (choices @ embedding * self._model.logit_scale.float().exp()).softmax(dim=0)

    def _picture(self, rgb: np.ndarray, size: dict[str, int] | None = None) -> torch.Tensor:
        resized = {"size": size} if size else {}
        inputs = self._processor.image_processor(Image.fromarray(rgb), return_tensors="pt", **resized)
        pixels = inputs.pixel_values.to(self._device, self._model.dtype)
        return _unit(self._model.get_image_features(pixels, interpolate_pos_encoding=True))

    def _texts(self, texts: Sequence[str]) -> torch.Tensor:
        for text in set(texts) - set(self._embeddings):
            # SigLIP was trained on padded text. Alone, a text's embedding does not hang on its batch.
            tokens = self._processor.tokenizer(text, padding="max_length", truncation=True).input_ids
            features = self._model.get_text_features(torch.tensor([tokens], device=self._device))
            self._embeddings[text] = _unit(features)
        return torch.stack([self._embeddings[text] for text in texts])


def _config(name: str, remedy: str = "Check its name, or give its folder.") -> Any:
    try:
        return transformers.AutoConfig.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ObjnavError(f"Cannot load the model {name}. {remedy} {error}") from error


def _revision(name: str) -> dict[str, str]:
    """Return the model's commit on the hub. A local folder has none, so objnav hashes its weights instead."""
    if Path(name).is_dir():
        return {}
    # The hub's cache keeps each commit's files in a folder with that commit's name.
    config_file = transformers.utils.cached_file(name, "config.json", local_files_only=True)
    return {name: Path(config_file).parent.name}


def _takes_text(name: str) -> bool:
    return type(_config(name)) in transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING


def _detection(found: dict[str, Any], confidence: float) -> Detection:
    box = found["box"]
    return Detection((box["xmin"], box["ymin"], box["xmax"], box["ymax"]), confidence)


def _unit(features: Any) -> torch.Tensor:
    return torch.nn.functional.normalize(features.pooler_output[0].float(), dim=0)
