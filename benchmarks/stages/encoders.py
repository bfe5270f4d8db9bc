"""Whisper as features, beside transformers' own feature extractor and encoder."""

from harness import Stage, clip

import earwitness as ew

NAME, RATE = "openai/whisper-base", 16000


def stages():
    import torch
    from transformers import AutoFeatureExtractor, AutoModel

    encoder = AutoModel.from_pretrained(NAME).encoder.eval()
    extractor = AutoFeatureExtractor.from_pretrained(NAME)
    features = ew.join_features(f"hf:{NAME}")  # found and loaded once, as in a run

    for seconds in (2, 30):

        def samples(number, seconds=seconds):
            whole = clip(number)
            return whole.with_samples(whole.samples[: seconds * whole.sample_rate]).resampled(RATE)

        def peer(number, samples=samples):
            inputs = extractor(samples(number).samples, sampling_rate=RATE, return_tensors="pt")
            with torch.inference_mode():
                states = encoder(inputs.input_features, output_hidden_states=True).hidden_states
                return [(state.mean(1), state.std(1)) for state in states]

        def ours(number, samples=samples):
            return ew.extract(samples(number), features)

        peer_name = "transformers: feature extractor and encoder"
        yield Stage(f"whisper-base, {seconds} s", ours, peer_name, peer)
