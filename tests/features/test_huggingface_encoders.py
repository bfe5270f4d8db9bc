"""`hf:` features beside transformers' own outputs, for real weights and tiny untrained networks."""

import json
import shutil
import sys

import numpy as np
import pytest

import earwitness as ew
from earwitness.features.encoders import huggingface
from earwitness.features.encoders.huggingface import heard
from earwitness.features.encoders.networks import Network
from earwitness.features.names import feature_set

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

AST = "audio-spectrogram-transformer"


def sound(seconds, rate=16000):
    """A chirp in noise, with loud ends so that none of it is trimmed."""
    times = np.arange(round(seconds * rate)) / rate
    samples = np.sin(900 * times**2) + np.random.default_rng(0).normal(0, 0.2, len(times))
    samples[[0, -1]] = 2
    return (0.1 * samples).astype(np.float32)


def pooled(states):
    return np.hstack([np.hstack([each.mean(0), each.std(0, correction=0)]) for each in states])


def ours(source, samples, rate=16000):
    return ew.extract(ew.Audio(samples, rate), f"hf:{source}").values[0]


def theirs(network, extractor, samples, part=slice(None)):
    inputs = extractor(heard(samples, 16000)[part], sampling_rate=16000, return_tensors="pt")
    with torch.no_grad():
        states = network.eval()(inputs[network.main_input_name], output_hidden_states=True)
    return [each[0] for each in states.hidden_states]


def downloaded(name):
    try:
        return transformers.AutoModel.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"{name} is not to be had: {error}")


@pytest.fixture
def quick_probe(monkeypatch):
    monkeypatch.setattr("earwitness.features.encoders.base._PROBE_SECONDS", (1, 1))


def save_tiny(kind, folder, seed=0, **own):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    if kind == AST:
        own |= {"num_mel_bins": 32, "initializer_range": 0.2}
        extractor = transformers.ASTFeatureExtractor(num_mel_bins=32)
    else:
        own |= {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 4}
        extractor = transformers.Wav2Vec2FeatureExtractor()
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, intermediate_size=16, **sizes, **own)
    network = transformers.AutoModel.from_config(config)
    if kind == AST:
        torch.nn.init.normal_(network.embeddings.position_embeddings)
    network.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return network, extractor


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "openai/whisper-base"])
def test_whisper_equals_the_librarys_encoder_with_its_positions_cut(name, quick_probe):
    encoder, samples = downloaded(name).encoder, sound(2)
    encoder.config.max_source_positions = 100
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(
        encoder.embed_positions.weight[:100]
    )
    states = theirs(encoder, transformers.WhisperFeatureExtractor(chunk_length=2), samples)
    np.testing.assert_allclose(ours(name, samples), pooled(states), rtol=1e-3, atol=1e-3)
    blocks = feature_set(f"hf:{name}").dims["block"]
    assert np.bincount(blocks).tolist() == [2 * each.shape[1] for each in states]


def test_wav2vec2_equals_the_librarys_encoder(quick_probe):
    name, samples = "facebook/wav2vec2-base-960h", sound(1)
    states = theirs(downloaded(name), transformers.Wav2Vec2FeatureExtractor(), samples)
    np.testing.assert_allclose(ours(name, samples), pooled(states), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kind", ["wav2vec2", "hubert", "wavlm", AST])
def test_a_long_excerpt_is_pooled_over_all_frames_of_its_windows(kind, tmp_path):
    network, extractor = save_tiny(kind, tmp_path)
    span = 162_800 if kind == AST else 160_000  # AST's 101 columns of patches see 1,016 frames
    samples = sound(15)
    first, last = (theirs(network, extractor, samples, part) for part in np.s_[:span, -span:])
    states = map(torch.cat, zip(first, last, strict=True))
    np.testing.assert_allclose(ours(tmp_path, samples), pooled(states), atol=1e-3)


def test_ast_hears_a_short_clip_as_a_network_of_that_length_would(tmp_path):
    whole, _ = save_tiny(AST, tmp_path / "whole")
    short, _ = save_tiny(AST, tmp_path / "short", max_length=98)  # 2 rows of 9 patches
    weights, key = whole.state_dict(), "embeddings.position_embeddings"
    weights[key] = weights[key][:, [0, 1, *range(2, 11), *range(103, 112)]]
    short.load_state_dict(weights)
    extractor = transformers.ASTFeatureExtractor(num_mel_bins=32, max_length=98)
    expected = pooled(theirs(short, extractor, sound(1)))
    np.testing.assert_allclose(ours(tmp_path / "whole", sound(1)), expected, atol=1e-3)


@pytest.mark.parametrize("fused", [False, True])
def test_clap_gives_its_stages_and_the_librarys_embedding(fused, tmp_path, quick_probe):
    audio = {"depths": [1] * 4, "num_attention_heads": [1] * 4, "patch_embeds_hidden_size": 4}
    audio |= {"hidden_size": 32, "enable_fusion": fused}
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 9}
    torch.manual_seed(0)
    config = transformers.ClapConfig(text_config=text, audio_config=audio, projection_dim=6)
    network = transformers.ClapModel(config).eval()
    extractor = transformers.ClapFeatureExtractor(truncation="fusion" if fused else "rand_trunc")
    network.save_pretrained(tmp_path)
    extractor.save_pretrained(tmp_path)
    samples = sound(3, 48000)
    with torch.no_grad():
        inputs = extractor(heard(samples, 48000), sampling_rate=48000, return_tensors="pt")
        [expected] = network.audio_projection(network.audio_model(**inputs).pooler_output)
    found = ew.extract(ew.Audio(samples, 48000), f"hf:{tmp_path}")
    assert (np.bincount(found.dims["block"]) // 2).tolist() == [4, 8, 16, 32, 32, 6]
    np.testing.assert_allclose(found.values[0, -12:-6], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["wav2vec2", AST])
def test_a_row_depends_on_no_other_clip_nor_on_the_level(kind, tmp_path):
    save_tiny(kind, tmp_path)
    clips = [sound(1.3), sound(0.01), sound(11), sound(1.3) / 20, np.zeros(99, np.float32)]
    rows = [ours(tmp_path, clip) for clip in clips]
    assert np.isfinite(rows).all()
    assert np.array_equal(rows[0], ours(tmp_path, clips[0]))
    np.testing.assert_allclose(rows[3], rows[0], atol=1e-3)


def test_silent_ends_and_infrasound_do_not_reach_the_network(tmp_path):
    save_tiny("wav2vec2", tmp_path)
    plain = np.random.default_rng(0).normal(0, 0.1, 32000).astype(np.float32)
    rumble = 0.3 * np.hanning(32000) * np.sin(2 * np.pi * 10 * np.arange(32000) / 16000)
    for changed in (np.pad(plain, (32000, 999)), plain + rumble):
        np.testing.assert_allclose(ours(tmp_path, changed), ours(tmp_path, plain), atol=0.01)


def test_the_cache_follows_the_weights_and_not_their_folder(tmp_path, music, monkeypatch):
    save_tiny("wav2vec2", tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b+c,d")
    files = [next(music.glob("*/*"))]
    first = ew.FeatureTransformer(f"hf:{tmp_path}/a").transform(files)
    with monkeypatch.context() as patch:
        patch.delattr(Network, "layers")
        assert np.array_equal(ew.FeatureTransformer(f"hf:{tmp_path}/b+c,d").transform(files), first)
    save_tiny("wav2vec2", tmp_path / "a", seed=1)
    assert not np.allclose(ew.FeatureTransformer(f"hf:{tmp_path}/a").transform(files), first)


def test_a_saved_model_loads_its_encoder_once_and_refuses_other_weights(
    tmp_path, music, monkeypatch
):
    monkeypatch.setattr("earwitness.runtime.parallel._nested", lambda: True)  # spares new workers
    save_tiny("wav2vec2", tmp_path / "a", seed=2)
    path, file = tmp_path / "model.safetensors", next(music.glob("*/*"))
    loads = huggingface._loaded.cache_info().misses
    model = ew.train(music, features=f"mfcc+hf:{tmp_path}/a")
    model.save(path)
    assert ew.load_model(path).predict(file) == model.predict(file)
    assert huggingface._loaded.cache_info().misses == loads + 1

    shutil.move(tmp_path / "a", tmp_path / "b")
    with pytest.raises(ew.EarwitnessError, match="features=hf:FOLDER"):
        ew.load_model(path)
    assert ew.load_model(path, features=f"hf:{tmp_path}/b").predict(file) == model.predict(file)
    save_tiny("wav2vec2", tmp_path / "a", seed=1)
    for given in (None, f"hf:{tmp_path}/a"):
        with pytest.raises(ew.EarwitnessError, match="does not have the weights"):
            ew.load_model(path, features=given)


@pytest.mark.parametrize("kind", ["bert", "own"])
def test_a_text_model_and_one_with_its_own_code_are_refused(kind, tmp_path):
    config = {"model_type": kind, "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Net"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ew.EarwitnessError, match=f"'{kind}', which is no audio encoder"):
        feature_set(f"hf:{tmp_path}")
    assert not (tmp_path / "ran").exists()


def test_no_network_no_extra_and_no_gpu_are_explained(tmp_path, monkeypatch):
    save_tiny("wav2vec2", tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ew.EarwitnessError, match=r"Cannot download hf:someone/tiny .*\nCheck the"):
        feature_set("hf:someone/tiny")
    with pytest.raises(ew.EarwitnessError, match=r"There is no folder \./not/here"):
        feature_set("hf:./not/here")
    with ew.workers(device="cuda:99"), pytest.raises(ew.EarwitnessError, match="device cuda:99"):
        feature_set(f"hf:{tmp_path}")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ew.EarwitnessError, match=r"need torch\. Install .* extra 'hf'"):
        feature_set(f"hf:{tmp_path}")


def test_weights_that_are_overwritten_leave_a_loaded_encoder_as_it_was(tmp_path):
    save_tiny("wav2vec2", tmp_path / "a", seed=3)
    save_tiny("wav2vec2", tmp_path / "b", seed=4)
    features, audio = feature_set(f"hf:{tmp_path}/a"), ew.Audio(sound(1), 16000)
    before = ew.extract(audio, features).values
    shutil.copyfile(tmp_path / "b/model.safetensors", tmp_path / "a/model.safetensors")
    assert np.array_equal(ew.extract(audio, features).values, before)


def test_weights_are_hashed_under_any_name_and_pickles_are_explained(tmp_path):
    rows = []
    for seed in range(2):
        save_tiny("wav2vec2", tmp_path, seed)
        (tmp_path / "model.safetensors").replace(tmp_path / "own.safetensors")
        config = json.loads((tmp_path / "config.json").read_text())
        config["transformers_weights"] = "own.safetensors"
        (tmp_path / "config.json").write_text(json.dumps(config))
        rows.append(ours(tmp_path, sound(1)))
    assert not np.allclose(*rows)
    (tmp_path / "own.safetensors").replace(tmp_path / "pytorch_model.bin")
    for name, message in [("", "pickles such as"), ("config.json", "takes a folder")]:
        with pytest.raises(ew.EarwitnessError, match=message):
            feature_set(f"hf:{tmp_path}/{name}")
