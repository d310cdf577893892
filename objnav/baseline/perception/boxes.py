"""An open-vocabulary detector that looks at a picture once, and can then search it for any words."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
import torch
import transformers
from PIL import Image

from objnav import ObjnavError

from ..detection import Detection
from .models import load_config, revision_of

_PATCHES = 336  # of a picture; the model's own square of 576 costs nearly twice as much
_LEAST_SCORE = 0.04
_LEAST_SIDE = 20  # pixels
_SAME_BOX = 0.5  # the overlap of two boxes, as a share of their union
_MOST_BOXES = 3


class Patches(NamedTuple):
    """What the model makes of a picture before it is told what to find. Each patch proposes one box."""

    features: torch.Tensor
    boxes: np.ndarray  # left, top, right and bottom, in pixels


class BoxFinder:
    def __init__(self, name: str, dtype: str) -> None:
        config = load_config(name)
        if config.model_type != "owlvit":
            raise ObjnavError(
                f"Photographs and several goals need an OWL-ViT model, and {name} is not one. "
                "Leave out --agent-arg text_detector."
            )
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = transformers.OwlViTForObjectDetection.from_pretrained(name, dtype=dtype).to(device)
        self._processor = transformers.AutoProcessor.from_pretrained(name)
        self._queries: dict[str, torch.Tensor] = {}
        self.revisions = revision_of(name)

    @torch.inference_mode()
    def look(self, rgb: np.ndarray) -> Patches:
        model, (height, width, _) = self._model, rgb.shape
        scale = (_PATCHES / (height * width)) ** 0.5
        patch = model.config.vision_config.patch_size
        size = {
            "height": patch * max(1, round(height * scale)),
            "width": patch * max(1, round(width * scale)),
        }
        pixels = self._processor.image_processor(
            Image.fromarray(rgb), size=size, return_tensors="pt"
        ).pixel_values
        grid, _ = model.image_embedder(pixels.to(model.device, model.dtype), interpolate_pos_encoding=True)
        features = grid.flatten(1, 2)
        boxes = model.box_predictor(features, grid, interpolate_pos_encoding=True)[0].float().cpu().numpy()
        centres, halves = boxes[:, :2], boxes[:, 2:] / 2
        corners = np.hstack([centres - halves, centres + halves]).clip(0, 1) * (width, height, width, height)
        return Patches(features, corners.astype(int))

    @torch.inference_mode()
    def find(self, patches: Patches, names: Sequence[str], most: int = _MOST_BOXES) -> list[Detection]:
        """Return the best boxes for any of the names, without two of the same thing."""
        queries = torch.cat([self._query(name) for name in names])[None]
        logits, _ = self._model.class_predictor(patches.features, queries)
        scores = logits[0].float().sigmoid().amax(dim=1).cpu().numpy()
        found: list[Detection] = []
        for index in np.argsort(-scores, kind="stable")[: (scores > _LEAST_SCORE).sum()]:
            left, top, right, bottom = box = tuple(patches.boxes[index].tolist())
            is_new = all(_overlap(box, each.box) < _SAME_BOX for each in found)
            if is_new and min(right - left, bottom - top) >= _LEAST_SIDE:
                found.append(Detection((left, top, right, bottom), float(scores[index])))
        return found[:most]

    def _query(self, name: str) -> torch.Tensor:
        if name not in self._queries:
            tokens = self._processor.tokenizer(f"a photo of a {name}", truncation=True, return_tensors="pt")
            features = self._model.owlvit.get_text_features(**tokens.to(self._model.device))
            self._queries[name] = features.pooler_output
        return self._queries[name]


def _overlap(first: Sequence[int], second: Sequence[int]) -> float:
    low, high = np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:])
    common = (high - low).clip(0).prod()
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return float(common / max(areas - common, 1))
