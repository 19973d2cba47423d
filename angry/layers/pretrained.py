"""Loading from Hugging Face, with errors that name the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from angry.core.errors import AngryError, first_line
from angry.layers.quantized import is_quantized, quantize

DEFAULT_ENCODER = "google-bert/bert-base-uncased"
_INT8_WEIGHTS = "int8.safetensors"
# A config's own attn_implementation may name a kernel on the Hub, which transformers would fetch and run.
NO_REMOTE_CODE = {"trust_remote_code": False, "attn_implementation": None}


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hides the bars for reading and writing weights, and the report of unused pretraining heads."""
    from huggingface_hub.utils import are_progress_bars_disabled, enable_progress_bars
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    download_bars = not are_progress_bars_disabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()  # turns off the Hub's bars too
    if download_bars:
        enable_progress_bars()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_pretrained(source: str) -> tuple[Any, Any]:
    """An encoder in fp32, without its pooler, and its tokeniser."""
    try:  # the cache first: with no network, the Hub's client retries each file for half a minute
        return _load(source, local_files_only=True)
    except AngryError:
        if Path(source).expanduser().exists():
            raise
    return _load(source, local_files_only=False)


def _load(source: str, **where: bool) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer  # slow to import, and word models need none of it

    path = str(Path(source).expanduser()) if source.startswith("~") else source
    try:
        with quiet_transformers():
            if Path(path, _INT8_WEIGHTS).is_file():
                model, report = _load_int8(Path(path)), {"missing_keys": list[str]()}
            else:
                model, report = AutoModel.from_pretrained(
                    path, output_loading_info=True, dtype=torch.float32, **NO_REMOTE_CODE, **where
                )
            # A post that holds "[SEP]" or "<pad>" stays text.
            tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=False, split_special_tokens=True, **where)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = first_line(error) if Path(path).exists() else "it is no folder, and the Hub did not provide it"
        raise AngryError(
            f'Cannot load the encoder "{source}": {cause}.\n'
            f"Give a model folder or a Hugging Face id such as {DEFAULT_ENCODER}, and check the connection."
        ) from error
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler")):
        raise AngryError(f'The encoder "{source}" lacks weights such as {missing[0]}. Download or copy it again.')
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise AngryError(f'The encoder "{source}" has no tokeniser. Save one into its folder with save_pretrained.')
    if tokenizer.cls_token is None or model.config.is_encoder_decoder:
        raise AngryError(f'"{source}" is not a BERT-style encoder with a [CLS] token. Try {DEFAULT_ENCODER}.')
    if getattr(model, "pooler", None) is not None:
        model.pooler = None  # never read, and DDP stops on unused parameters
    return model, tokenizer


def save_pretrained(model: Any, tokenizer: Any, folder: Path) -> None:
    with quiet_transformers():
        tokenizer.save_pretrained(folder)
        if is_quantized(model):
            model.config.save_pretrained(folder)
            save_file(model.state_dict(), folder / _INT8_WEIGHTS)
        else:
            model.save_pretrained(folder)


def _load_int8(folder: Path) -> Any:
    from transformers import AutoConfig, AutoModel
    from transformers.initialization import no_init_weights

    with no_init_weights():
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model = AutoModel.from_config(config, dtype=torch.float32, **NO_REMOTE_CODE)
    model.pooler = None
    quantize(model)
    model.load_state_dict(load_file(folder / _INT8_WEIGHTS))
    return model
