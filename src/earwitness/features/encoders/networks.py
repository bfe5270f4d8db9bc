"""The kinds of Hugging Face encoder, and how each turns one window into layers of frames.

They run in float32, so that a saved model gives the same answers on every processor.
"""

import threading
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from earwitness.audio.arrays import fix_length
from earwitness.features.encoders import hub
from earwitness.features.encoders.base import Layers
from earwitness.runtime.parallel import chosen_device, job_count

# Attention costs the square of the length, and 10 s is about what most were trained on.
_WINDOW_SECONDS = 10
_SHORTEST_SECONDS = 0.2  # which gives every kind a frame
_WHISPER_HOP = 320  # samples

_lock = threading.Lock()  # a window sets the table of positions, and PyTorch's threads


class Network:
    """wav2vec 2.0, HuBERT and WavLM, which take any length."""

    class_name: ClassVar[str] = "AutoModel"
    settings: ClassVar[dict[str, Any]] = {}

    def __init__(self, source: str, folder: Path) -> None:
        model, self.extractor = hub.load(source, folder, self.class_name, **self.settings)
        self.model = hub.on_device(self.encoder_of(model))
        self.span = _WINDOW_SECONDS * self.extractor.sampling_rate
        _use_onednn(self.model)

    def encoder_of(self, model: Any) -> Any:
        return model

    def layers(self, window: np.ndarray) -> Layers:
        import torch

        shortest = round(_SHORTEST_SECONDS * self.extractor.sampling_rate)
        window, threads = fix_length(window, max(len(window), shortest)), torch.get_num_threads()
        with _lock, hub.inference():
            torch.set_num_threads(min(threads, job_count()))
            try:
                return [state.cpu().numpy() for state in self.forward(window)]
            finally:
                torch.set_num_threads(threads)

    def forward(self, window: np.ndarray) -> list[Any]:
        return self.hidden_states(self.inputs(window)["input_values"])

    def inputs(self, window: np.ndarray, **options: Any) -> Any:
        rate = self.extractor.sampling_rate
        inputs = self.extractor(window, sampling_rate=rate, return_tensors="pt", **options)
        return inputs.to(self.model.device)

    def hidden_states(self, inputs: Any) -> list[Any]:
        return [state[0] for state in self.model(inputs, output_hidden_states=True).hidden_states]


class Whisper(Network):
    """Its table of positions is cut to the window, which spares padding that to 30 s."""

    settings: ClassVar[dict[str, Any]] = {"decoder_layers": 0}

    def __init__(self, source: str, folder: Path) -> None:
        super().__init__(source, folder)
        self._positions = self.model.embed_positions.weight.detach()
        self.span = min(self.span, len(self._positions) * _WHISPER_HOP)

    def encoder_of(self, model: Any) -> Any:
        return model.encoder

    def forward(self, window: np.ndarray) -> list[Any]:
        from torch.nn import Embedding

        count = self.model.config.max_source_positions = len(window) // _WHISPER_HOP
        self.model.embed_positions = Embedding.from_pretrained(self._positions[:count])
        inputs = self.inputs(window[: count * _WHISPER_HOP], padding="longest")
        return self.hidden_states(inputs["input_features"])


class SpectrogramTransformer(Network):
    """Likewise. Its positions are of two tokens, and then of patches by frequency and time."""

    def __init__(self, source: str, folder: Path) -> None:
        super().__init__(source, folder)
        self._positions = self.model.embeddings.position_embeddings.detach()
        self.span = hub.ast_span(self.model.config)

    def forward(self, window: np.ndarray) -> list[Any]:
        import torch

        config, embeddings = self.model.config, self.model.embeddings
        frames = 1 + (len(window) - hub.AST_FRAME) // hub.AST_HOP
        columns = 1 + (frames - config.patch_size) // config.time_stride
        patches = self._positions[:, 2:].unflatten(1, embeddings.get_shape(config))
        kept = torch.cat([self._positions[:, :2], patches[:, :, :columns].flatten(1, 2)], dim=1)
        embeddings.position_embeddings = torch.nn.Parameter(kept, requires_grad=False)
        return self.hidden_states(self.inputs(window)["input_values"][:, :frames])


class Clap(Network):
    """Its stages, and its embedding. Its input is of one size, so a short window is repeated."""

    class_name = "ClapAudioModelWithProjection"

    def __init__(self, source: str, folder: Path) -> None:
        super().__init__(source, folder)
        self.span = self.extractor.nb_max_samples

    def forward(self, window: np.ndarray) -> list[Any]:
        fused = self.model.config.enable_fusion
        inputs = self.inputs(window, truncation="fusion" if fused else "rand_trunc")
        output = self.model(**inputs, output_hidden_states=True)
        return [*(state[0].flatten(1).T for state in output.hidden_states), output.audio_embeds]


NETWORKS: dict[str | None, type[Network]] = {
    "whisper": Whisper,
    **dict.fromkeys(["wav2vec2", "hubert", "wavlm"], Network),
    "audio-spectrogram-transformer": SpectrogramTransformer,
    **dict.fromkeys(["clap", "clap_audio_model"], Clap),
}


def _use_onednn(model: Any) -> None:
    """Multiply with oneDNN in place of MKL, which leaves AVX-512 unused on AMD's processors."""
    import torch

    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if chosen_device() == "cpu" and torch.backends.mkl.is_available() and wide:
        for module in model.modules():
            if isinstance(module, torch.nn.Linear):
                module.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
                module.register_forward_hook(lambda _, inputs, output: output.to_dense())
