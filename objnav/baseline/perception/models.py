"""The pretrained models. They load by name, and run on a GPU if there is one."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np
import torch
import transformers
from PIL import Image

from objnav import ObjnavError, Observation

from ..detection import Box, Detection

_COCO_NAMES = {"sofa": "couch", "plant": "potted plant", "tv_monitor": "tv", "table": "dining table"}
# For models that take any size. Their usual 800 pixels cost four times as much.
_DETECTOR_SIZE = {"shortest_edge": 360, "longest_edge": 720}
_LEAST_CLASS_SCORE = 0.5
_LEAST_TEXT_SCORE, _SURE_TEXT_SCORE = 0.08, 0.25  # such models' scores run far lower

_CROP_MARGIN = 0.15
_CROP_SIZE = {"height": 160, "width": 160}  # half the cost of the model's own size
# Common things in homes. The goal is judged against these, since a model's scores mean little alone.
HOUSEHOLD = (  # noqa: SIM905 (a list would take a line for each)
    "armchair, bag, basket, bathtub, bean bag, bed, bench, bicycle, bidet, bin, blanket, book, bottle, "
    "bouquet of flowers, box, cabinet, chair, christmas tree, clock, clothes, computer monitor, counter, "
    "crib, curtain, desk, dishwasher, door, exercise machine, fan, fireplace, ladder, lamp, laptop, "
    "microwave, mirror, office chair, ottoman, oven, piano, picture, pillow, plant, potted plant, printer, "
    "radiator, refrigerator, rug, shelf, shoes, shower, sink, sofa, speaker, stairs, stool, suitcase, "
    "table, television, toilet, towel, toy, tv monitor, vase, wall, washing machine, water heater, "
    "whiteboard, window"
).split(", ")
_KINDS = {
    "chair": ("armchair", "office chair"),
    "plant": ("potted plant",),
    "tv monitor": ("television", "computer monitor"),
}


def in_words(goal: str) -> str:
    return goal.replace("_", " ")


class ModelDetector:
    """Wraps any detector from transformers. `text_detector` is used for goals that it has no class for."""

    def __init__(self, name: str, text_detector: str, dtype: str) -> None:
        self._names, self._dtype = (name, text_detector), dtype
        self._pipelines: dict[str, Any] = {}
        self.revisions: dict[str, str] = {}
        self._classes = set() if _takes_text(name) else set(load_config(name).id2label.values())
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
            pipeline.model.to(memory_format=torch.channels_last)  # a fifth faster on a CPU
            self.revisions.update(revision_of(name))
            if pipeline.image_processor.size.get("shortest_edge"):
                pipeline.image_processor.size = _DETECTOR_SIZE
        return self._pipelines[name]


class VisionLanguageModel:
    """A vision-language model with a shared embedding space, such as SigLIP or CLIP."""

    def __init__(self, name: str, dtype: str) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        config = load_config(
            name, "Check its name, give its folder, or disable it with --agent-arg vlm=None."
        )
        model = transformers.AutoModel.from_pretrained(name, config=config, dtype=dtype)
        self._model = model.to(self._device)
        self.revisions = revision_of(name)
        self._processor = transformers.AutoProcessor.from_pretrained(name)
        self._embeddings: dict[str, torch.Tensor] = {}

    def agreement(self, rgb: np.ndarray, detection: Detection, goal: str) -> float:
        """From 0 to 1: the probability that a box contains the goal, and not another household object."""
        return self.agreement_of(self.embedding(rgb, detection.box), in_words(goal), HOUSEHOLD)

    def agreement_of(self, embedding: torch.Tensor, goal: str, others: Sequence[str]) -> float:
        goals = [goal, *_KINDS.get(goal, ())]
        return float(self.chances(embedding, list(dict.fromkeys([*goals, *others])))[: len(goals)].sum())

    @torch.inference_mode()
    def chances(self, embedding: torch.Tensor, names: Sequence[str]) -> torch.Tensor:
        """Return the probability of each name, given that the picture shows one of them."""
        similarities = self._texts([f"a photo of a {name}" for name in names]) @ embedding
        return (similarities * self._model.logit_scale.float().exp()).softmax(dim=0)

    @torch.inference_mode()
    def embedding(self, rgb: np.ndarray, box: Box) -> torch.Tensor:
        """Embed a box with a margin around it, as a vector of length 1."""
        left, top, right, bottom = box
        margin = round(_CROP_MARGIN * max(right - left, bottom - top)) + 1
        crop = rgb[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
        inputs = self._processor.image_processor(Image.fromarray(crop), size=_CROP_SIZE, return_tensors="pt")
        pixels = inputs.pixel_values.to(self._device, self._model.dtype)
        return _unit(self._model.get_image_features(pixels, interpolate_pos_encoding=True))

    def _texts(self, texts: Sequence[str]) -> torch.Tensor:
        for text in set(texts) - set(self._embeddings):
            # SigLIP was trained on padded text. Alone, a text's embedding does not hang on its batch.
            tokens = self._processor.tokenizer(text, padding="max_length", truncation=True).input_ids
            features = self._model.get_text_features(torch.tensor([tokens], device=self._device))
            self._embeddings[text] = _unit(features)
        return torch.stack([self._embeddings[text] for text in texts])


def load_config(name: str, remedy: str = "Check its name, or give its folder.") -> Any:
    try:
        return transformers.AutoConfig.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ObjnavError(f"Cannot load the model {name}. {remedy} {error}") from error


def revision_of(name: str) -> dict[str, str]:
    """Return the model's commit on the hub. A local folder has none, so objnav hashes its weights instead."""
    if Path(name).is_dir():
        return {}
    # The hub's cache keeps each commit's files in a folder with that commit's name.
    config_file = transformers.utils.cached_file(name, "config.json", local_files_only=True)
    return {name: Path(config_file).parent.name}


def _takes_text(name: str) -> bool:
    return type(load_config(name)) in transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING


def _detection(found: dict[str, Any], confidence: float) -> Detection:
    box = found["box"]
    return Detection((box["xmin"], box["ymin"], box["xmax"], box["ymax"]), confidence)


def _unit(features: Any) -> torch.Tensor:
    return torch.nn.functional.normalize(features.pooler_output[0].float(), dim=0)
