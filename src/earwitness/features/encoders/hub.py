"""Hugging Face models, as features or as classifiers. Only weights and settings are read."""

import importlib.util
import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import chosen_device
from earwitness.runtime.user_code import one_line

CONFIG = "config.json"
_WEIGHTS = ["model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors"]
_FILES = [CONFIG, "preprocessor_config.json", "processor_config.json", *_WEIGHTS]
_NAMED_WEIGHTS = re.compile(rb'"([^"]+\.safetensors)"')
_UNNEEDED = re.compile(r"^decoder\.|masked_spec_embed$|num_batches_tracked$")
AST_FRAME, AST_HOP = 400, 160  # samples, which its feature extractor has no setting for


def locate(source: str, revision: str | None = None, files: list[str] = _FILES) -> Path:
    """The folder that `source` is, or else the one to which the Hub's model is downloaded.

    Given a name, transformers would ask a public service to convert weights that are pickled.
    """
    if not source:
        raise UsageError("hf: names no model. Write hf:OWNER/NAME or hf:FOLDER.")
    if Path(source).expanduser().is_dir():
        return Path(source).expanduser().absolute()
    if Path(source).expanduser().is_file():
        raise EarwitnessError(Note("encoders.not_folder", source=source))
    with _explained(source):
        from huggingface_hub import errors, snapshot_download

        try:
            with _quiet():
                wanted: dict[str, Any] = {"revision": revision, "allow_patterns": files}
                return Path(snapshot_download(source, max_workers=1, **wanted))  # one connection
        except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
            raise EarwitnessError(Note("encoders.unknown_name", source=source)) from error
        except errors.LocalEntryNotFoundError as error:
            cause = one_line(error.__cause__ or error)
            raise EarwitnessError(Note("encoders.offline", source=source, cause=cause)) from error


def model_type(source: str, folder: Path) -> str | None:
    with _explained(source):
        return json.loads((folder / CONFIG).read_bytes()).get("model_type")


def model_files(folder: Path) -> list[Path]:
    """All that loading reads: the usual files, and any weights that those name."""
    usual = {path for pattern in _FILES for path in folder.glob(pattern)}
    settings = b"".join(path.read_bytes() for path in usual if path.suffix == ".json")
    named = (folder / os.fsdecode(name) for name in _NAMED_WEIGHTS.findall(settings))
    return sorted(usual | set(filter(Path.is_file, named)))


def load(source: str, folder: Path, class_name: str, **settings: Any) -> tuple[Any, Any]:
    """The float32 network, of transformers' class of that name, and its feature extractor."""
    if not any(path.suffix == ".safetensors" for path in model_files(folder)):
        raise EarwitnessError(Note("encoders.no_safetensors", source=source))
    with _explained(source), _quiet():
        import transformers

        network, loading = getattr(transformers, class_name).from_pretrained(
            folder,
            local_files_only=True,
            trust_remote_code=False,
            attn_implementation=None,  # the model's settings could name code on the Hub
            use_safetensors=True,
            ignore_mismatched_sizes=True,  # so that they are listed, and refused below
            output_loading_info=True,
            **settings,
        )
        extractor = transformers.AutoFeatureExtractor.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
    _check_weights(source, network, loading)
    return network.float().eval(), extractor


def on_device(network: Any) -> Any:
    """With weights of its own. Those that are mapped from a file would follow its changes."""
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.data = tensor.data.clone()
    try:
        return network.to(chosen_device())
    except (AssertionError, RuntimeError) as error:
        facts = {"device": chosen_device(), "library": "PyTorch", "cause": one_line(error)}
        raise EarwitnessError(Note("encoders.no_device", **facts)) from error


@contextmanager
def inference() -> Iterator[None]:
    """Run a network in true float32. A GPU's convolutions would keep only 10 bits of it."""
    import torch

    convolutions: Any = torch.backends.cudnn.conv
    with ExitStack() as undo, torch.inference_mode():
        undo.callback(setattr, convolutions, "fp32_precision", convolutions.fp32_precision)
        convolutions.fp32_precision = "ieee"
        yield


def ast_span(config: Any) -> int:
    """How many samples reach an Audio Spectrogram Transformer."""
    past_last_patch = (config.max_length - config.patch_size) % config.time_stride
    return (config.max_length - past_last_patch - 1) * AST_HOP + AST_FRAME


def _check_weights(source: str, network: Any, loading: dict[str, Any]) -> None:
    """Refuse a network with random numbers in any part, or of which only a part would run."""

    def kind(key: str) -> str:
        return re.sub(r"\d+|(weight|bias)$", "", key.removeprefix(f"{network.base_model_prefix}."))

    mismatched = [each if isinstance(each, str) else each[0] for each in loading["mismatched_keys"]]
    missing = [key for key in loading["missing_keys"] if not _UNNEEDED.search(key)]
    if any("classifier" in key for key in missing):
        raise EarwitnessError(Note("encoders.no_head", source=source))
    if keys := sorted(missing + mismatched):
        raise EarwitnessError(Note("encoders.missing", source=source, count=len(keys), keys=keys))
    # Weights of other heads are harmless, unlike those of layers or biases that are left out.
    kinds = {kind(key) for key, _ in network.named_parameters()}
    kinds |= {"layer_weights"} if hasattr(network, "classifier") else set()
    if keys := sorted(key for key in loading["unexpected_keys"] if kind(key) in kinds):
        raise EarwitnessError(Note("encoders.unused", source=source, count=len(keys), keys=keys))


@contextmanager
def _quiet() -> Iterator[None]:
    """No telemetry, bars or tables for a while. What matters in those gets a message of ours."""
    from huggingface_hub import constants
    from transformers import logging

    with ExitStack() as undo:
        telemetry = "HF_HUB_DISABLE_TELEMETRY"
        undo.callback(setattr, constants, telemetry, getattr(constants, telemetry))
        setattr(constants, telemetry, True)
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            undo.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        for library in ("torch", "transformers"):  # their absence should not wait for a download
            if not importlib.util.find_spec(library):
                raise ModuleNotFoundError(name=library)
        yield
    except ModuleNotFoundError as error:
        raise EarwitnessError(Note("encoders.no_extra", extra="hf", library=error.name)) from None
    except EarwitnessError:
        raise
    except Exception as error:  # the libraries have no one type for a model that cannot load
        # Their own message would advise trusting the code, which is no choice here.
        cause = "it needs its own code" if "trust_remote_code" in str(error) else one_line(error)
        raise EarwitnessError(Note("encoders.cannot_load", source=source, cause=cause)) from error
