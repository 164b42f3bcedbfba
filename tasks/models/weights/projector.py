"""Turns SmolVLM's vision tower into the projector file that llama.cpp loads beside the language model."""

from pathlib import Path

import gguf
import numpy as np

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.models.weights.tensors import read_tensors
from sonoforge.tasks.models.weights.to_gguf import VISION_TENSORS, finish, read_json

_Q8 = gguf.GGMLQuantizationType.Q8_0
# What transformers leaves out of config.json.
_DEFAULTS = {
    "hidden_size": 1152,
    "intermediate_size": 3072,
    "num_attention_heads": 16,
    "num_hidden_layers": 12,
    "layer_norm_eps": 1e-6,
}


def convert_projector(folder: Path, target: Path) -> None:
    config, pictures = read_json(folder / "config.json"), read_json(folder / "preprocessor_config.json")
    tower = _DEFAULTS | config["vision_config"]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[gguf.MODEL_ARCH.MMPROJ])
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config.get("scale_factor", 2))
    writer.add_vision_image_size(tower["image_size"])
    writer.add_vision_patch_size(tower["patch_size"])
    writer.add_vision_embedding_length(tower["hidden_size"])
    writer.add_vision_feed_forward_length(tower["intermediate_size"])
    writer.add_vision_block_count(tower["num_hidden_layers"])
    writer.add_vision_head_count(tower["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(tower["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean(pictures["image_mean"])
    writer.add_vision_image_std(pictures["image_std"])
    # As published, every picture is enlarged and cut into as many as 16 tiles. A frame needs only one.
    writer.add_vision_preproc_image_size(tower["image_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, tower["num_hidden_layers"])
    for name, tensor in read_tensors(folder):
        if not name.startswith(VISION_TENSORS):
            continue
        gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if gguf_name is None:
            raise InputError(f'{folder} holds an unknown tensor, "{name}". Use GGUF files of this model.')
        if tensor.ndim != 2 or ".embeddings." in name:
            writer.add_tensor(gguf_name, tensor)
        elif tensor.shape[1] % gguf.GGML_QUANT_SIZES[_Q8][0]:
            writer.add_tensor(gguf_name, tensor.astype(np.float16))
        else:
            writer.add_tensor(gguf_name, gguf.quants.quantize(tensor, _Q8), raw_dtype=_Q8)
    finish(writer)
