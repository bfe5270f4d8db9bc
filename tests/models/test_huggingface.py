"""A small head on the encoder of openai/whisper-tiny, trained here, and tiny untrained networks."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import earwitness as ew
from earwitness.models.adapters.huggingface import HuggingFace, load_huggingface
from earwitness.models.adapters.loading import as_predictor

BASE = "openai/whisper-tiny"
SECONDS = 1  # the encoder is cut to this, as its full 30 s would take most of the tests' time


@pytest.fixture(scope="module")
def folder(music, tmp_path_factory):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    paths = sorted(path for path in music.glob("*/*") if path.is_file())
    labels = sorted({path.parent.name for path in paths})
    torch.manual_seed(0)
    try:
        network = transformers.AutoModelForAudioClassification.from_pretrained(
            BASE, id2label=dict(enumerate(labels))
        )
    except OSError as error:
        pytest.skip(f"{BASE} is not to be had: {error}")
    extractor = transformers.WhisperFeatureExtractor(chunk_length=SECONDS)
    network.config.max_source_positions = 50 * SECONDS
    positions = network.encoder.embed_positions.weight[: 50 * SECONDS]
    network.encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions.clone())

    clips = [ew.load(path, sample_rate=16000).samples for path in paths]
    inputs = extractor(clips, sampling_rate=16000, return_tensors="pt").input_features
    with torch.no_grad():
        rows = network.projector(network.encoder(inputs).last_hidden_state).mean(1)
    targets = torch.tensor([labels.index(path.parent.name) for path in paths])
    optimiser = torch.optim.Adam(network.classifier.parameters(), 0.02)
    for _ in range(200):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network.classifier(rows), targets).backward()
        optimiser.step()

    saved = tmp_path_factory.mktemp("whisper-head")
    network.save_pretrained(saved)
    extractor.save_pretrained(saved)
    return saved


def test_scores_equal_those_of_the_librarys_own_pipeline(folder, music):
    from transformers import pipeline

    samples = ew.load(next(music.glob("*/*")), sample_rate=16000).samples[: SECONDS * 16000]
    [answer] = HuggingFace(str(folder)).score([ew.Audio(samples, 16000)])
    theirs = pipeline("audio-classification", str(folder))(samples)
    assert answer.labels[answer.values.argmax()] == theirs[0]["label"]
    assert answer.row(0) == pytest.approx({e["label"]: e["score"] for e in theirs}, abs=1e-5)


def test_it_is_audited(folder, music, cli):
    options = ["--interventions", "polarity", "--limit", "12", "--jobs", "1", "--json"]
    done = cli("audit", f"hf:{folder}", music, *options)
    assert done.returncode == 0, done.stderr
    [finding] = [f for f in json.loads(done.stdout)["findings"] if f["intervention"] == "polarity"]
    assert finding["before"] > 0.8
    assert finding["flipped"] == 0  # it hears only a power spectrum


def test_a_network_with_no_trained_head_is_refused(folder):
    with pytest.raises(ew.EarwitnessError, match="no trained classification head"):
        HuggingFace(BASE)


def test_remote_code_is_never_run(folder, tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModelForAudioClassification": "own.Network"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(ew.EarwitnessError, match="needs its own code"):
        HuggingFace(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def save_tiny(kind, folder, **settings):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    if kind == "whisper":
        own = {"encoder_attention_heads": 2, "encoder_ffn_dim": 16, "init_std": 0.2}
        extractor = transformers.WhisperFeatureExtractor()
    elif kind == "wav2vec2":
        own = {"conv_dim": [8] * 7, "feat_extract_norm": "layer"}
        extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=False)
    else:
        own = {"num_mel_bins": 16, "initializer_range": 0.2}
        extractor = transformers.ASTFeatureExtractor(num_mel_bins=16)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, intermediate_size=16, **sizes, **own, **settings
    )
    transformers.AutoModelForAudioClassification.from_config(config).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder


AST = "audio-spectrogram-transformer"


@pytest.mark.parametrize(
    ("kind", "seconds"), [(AST, 21), (AST, 10.24), ("whisper", 45), ("wav2vec2", 31)]
)
def test_a_network_hears_the_start_the_middle_and_the_very_end(kind, seconds, tmp_path):
    model = HuggingFace(str(save_tiny(kind, tmp_path)))
    noise = np.random.default_rng(0).normal(0, 0.01, int(seconds * 16000))
    clips = [noise]
    for start in (0, len(noise) // 2, len(noise) - 800):
        clips.append(noise.copy())
        clips[-1][start : start + 800] *= 30
    plain, *changed = model.score([ew.Audio(clip, 16000) for clip in clips])
    assert all(each.row(0) != plain.row(0) for each in changed)
    assert sum(plain.row(0).values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("stated", "outputs", "task"),
    [
        (None, 3, "multiclass"),
        (None, 527, "multilabel"),
        (None, 1, "regression"),
        ("single_label_classification", 527, "multiclass"),
        ("multi_label_classification", 1, "multilabel"),
        ("regression", 2, "regression"),
    ],
)
def test_scores_are_of_the_kind_that_the_network_was_trained_for(stated, outputs, task, tmp_path):
    save_tiny(AST, tmp_path, problem_type=stated, num_labels=outputs)
    from transformers import pipeline

    samples = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    model = HuggingFace(str(tmp_path))
    [answer] = model.score([ew.Audio(samples, 16000)])
    function = {"multiclass": "softmax", "multilabel": "sigmoid", "regression": "none"}[task]
    library = pipeline("audio-classification", str(tmp_path))
    theirs = library(samples, function_to_apply=function, top_k=outputs)
    assert model.task == task
    assert answer.row(0) == pytest.approx({e["label"]: e["score"] for e in theirs}, abs=1e-5)


def test_the_task_may_be_given_after_the_name(tmp_path):
    save_tiny(AST, tmp_path, num_labels=3)
    model = load_huggingface(f"hf:{tmp_path},task=multilabel")
    [answer] = model.score([ew.Audio(np.random.default_rng(0).normal(0, 0.1, 16000), 16000)])
    assert (model.task, model.name) == ("multilabel", f"hf:{tmp_path}")
    assert answer.values.sum() != pytest.approx(1)
    with pytest.raises(ew.UsageError, match="Its parameters: task, revision"):
        load_huggingface(f"hf:{tmp_path},tsk=multilabel")


def test_a_weight_that_is_missing_or_misshapen_is_refused_unless_only_training_uses_it(tmp_path):
    from safetensors.numpy import load_file, save_file

    file = save_tiny("wav2vec2", tmp_path) / "model.safetensors"
    weights, key = load_file(file), "wav2vec2.encoder.layer_norm.weight"
    del weights["wav2vec2.masked_spec_embed"]
    save_file(weights, file, {"format": "pt"})
    assert HuggingFace(str(tmp_path)).labels == ("LABEL_0", "LABEL_1")
    del weights[key]
    for faulty in (weights, {**weights, key: np.ones(3, np.float32)}):
        save_file(faulty, file, {"format": "pt"})
        with pytest.raises(ew.EarwitnessError, match=f"1 weight missing .*{key}"):
            HuggingFace(str(tmp_path))


@pytest.mark.parametrize(
    ("kind", "more"),
    [
        (AST, {"num_hidden_layers": 2}),
        ("whisper", {"encoder_layers": 2}),
        ("wav2vec2", {"num_hidden_layers": 3}),
        ("wav2vec2", {"conv_bias": True}),
        ("wav2vec2", {"use_weighted_layer_sum": True}),
    ],
)
def test_weights_that_the_config_leaves_out_are_refused(kind, more, tmp_path):
    save_tiny(kind, tmp_path)
    from transformers import AutoConfig, AutoModelForAudioClassification

    config = AutoConfig.from_pretrained(tmp_path, **more)
    AutoModelForAudioClassification.from_config(config).save_pretrained(tmp_path / "larger")
    (tmp_path / "larger" / "model.safetensors").replace(tmp_path / "model.safetensors")
    with pytest.raises(ew.EarwitnessError, match=r"that its config\.json has no place for"):
        HuggingFace(str(tmp_path))


def test_weights_left_from_pretraining_change_nothing(tmp_path):
    from safetensors.numpy import load_file, save_file

    file = save_tiny("wav2vec2", tmp_path) / "model.safetensors"
    clip = ew.Audio(np.random.default_rng(0).normal(0, 0.1, 16000), 16000)
    [before] = HuggingFace(str(tmp_path)).score([clip])
    weights = load_file(file)
    conv = "wav2vec2.encoder.pos_conv_embed.conv"
    for number, old in enumerate(["weight_g", "weight_v"]):
        weights[f"{conv}.{old}"] = weights.pop(f"{conv}.parametrizations.weight.original{number}")
    extra = ["lm_head.weight", "quantizer.codevectors", "project_q.bias", "wav2vec2.position_ids"]
    save_file(weights | {key: np.ones(3, np.float32) for key in extra}, file, {"format": "pt"})
    [after] = HuggingFace(str(tmp_path)).score([clip])
    assert after.row(0) == before.row(0)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hub on loopback with the folder `repo` as someone/tiny. It lists the requests it gets."""
    requests, commit = [], "c" * 40

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            requests.append((self.command, self.path, self.headers.get("user-agent", "")))
            files = {file.name: file.read_bytes() for file in (tmp_path / "repo").iterdir()}
            path, content = self.path.partition("?")[0], None
            if path.startswith("/someone/tiny/resolve/"):
                content = files.get(path.rpartition("/")[2])
            elif path.startswith("/api/models/someone/tiny/tree/"):
                rows = [{"path": name, "size": len(each)} for name, each in files.items()]
                content = json.dumps([{"type": "file", "oid": commit, **r} for r in rows]).encode()
            elif path in ("/api/models/someone/tiny", "/api/models/someone/tiny/revision/main"):
                names = [{"rfilename": name} for name in files]
                content = json.dumps({"id": "someone/tiny", "sha": commit, "siblings": names})
                content = content.encode()
            self.send_response(404 if content is None else 200)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("ETag", hashlib.sha1(content or b"").hexdigest())
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            self.wfile.write(content if content and self.command == "GET" else b"")

        do_GET = do_HEAD = do_POST = do_CONNECT = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        # As a proxy too, it sees and refuses whatever is meant for any other host.
        for name in ("HF_ENDPOINT", "https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "127.0.0.1")
        for name in ("HF_HOME", "HF_HUB_CACHE"):
            monkeypatch.setenv(name, str(tmp_path / "home"))
        for name in (
            "HF_HUB_OFFLINE",
            "HF_HUB_DISABLE_TELEMETRY",
            "HF_HUB_ETAG_TIMEOUT",
            "HF_TOKEN",
        ):
            monkeypatch.delenv(name, raising=False)
        yield requests
        server.shutdown()


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_the_hub_is_asked_for_nothing_but_the_files(hub, tmp_path, weights):
    repo = save_tiny("wav2vec2", tmp_path / "repo")
    (repo / "model.safetensors").rename(repo / weights)
    config = json.loads((repo / "config.json").read_text())
    config["attn_implementation"] = "kernels-community/someones-code"
    (repo / "config.json").write_text(json.dumps(config))
    if weights.endswith(".bin"):
        with pytest.raises(ew.EarwitnessError, match="has no safetensors weights"):
            as_predictor("hf:someone/tiny")
    else:
        assert as_predictor("hf:someone/tiny").labels == ("LABEL_0", "LABEL_1")
    assert hub
    for method, path, agent in hub:
        assert method in ("GET", "HEAD")
        assert re.match(r"(/api/models)?/someone/tiny(/tree/|/revision/|/resolve/|$)", path)
        assert not re.search(r"\.bin|torch/|session_id|agent/", path + agent)
