"""ONNX files as features and as models. Each measures a waveform's peak and mean magnitude."""

import json
import os
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import special

import earwitness as ew
from earwitness.features.names import feature_set
from earwitness.models.adapters.onnx import Onnx

onnx = pytest.importorskip("onnx")
# Importing it here would start its telemetry.
pytestmark = pytest.mark.skipif(not find_spec("onnxruntime"), reason="no ONNX Runtime")

RAMP = np.linspace(0, 1, 8000, dtype=np.float32)
AUDIO = ew.Audio(RAMP, 8000)
WEIGHTS = np.array([[1, 0, 2], [0, 1, -1]], np.float32)


def save(path, length="n", weights=WEIGHTS, kind="float", external=False, **metadata):
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        graph ({kind}[batch, {length}] samples) => (float[batch, k] logits, float[batch, 2] levels)
        {{
            floats = Cast<to=1>(samples)
            sizes = Abs(floats)
            peak = ReduceMax<axes=[1]>(sizes)
            mean = ReduceMean<axes=[1]>(sizes)
            levels = Concat<axis=1>(peak, mean)
            logits = MatMul(levels, weights)
        }}""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.helper.set_model_props(graph, {key: str(value) for key, value in metadata.items()})
    onnx.save(graph, path, save_as_external_data=external, location="beside", size_threshold=0)
    return f"onnx:{path}"


def test_each_output_is_a_block_or_one_is_chosen(tmp_path):
    name = save(tmp_path / "a+b,c:d.onnx", sample_rate=8000)
    found = ew.extract(AUDIO, name)
    np.testing.assert_allclose(found.values, [[1, 0.5, 1.5, 1, 0.5]], atol=1e-5)
    assert found.dims["block"].tolist() == [0, 0, 0, 1, 1]
    assert ew.extract(AUDIO, f"{name},output=levels+mfcc").values.shape == (1, 2 + 60)
    assert ew.extract(AUDIO, f"mfcc+{name}", output="logits").values.shape == (1, 60 + 3)
    both = f"{name},output=levels+{name},output=logits"
    assert feature_set(both).name == both


def test_a_fixed_length_is_filled_by_windows_or_by_padding(tmp_path):
    name = save(tmp_path / "a.onnx", 4000) + ",output=levels"
    halves = ew.extract(AUDIO, name, sample_rate=8000).values
    np.testing.assert_allclose(halves, [[0.75, 0.5, 0.25, 0.25]], atol=1e-3)
    short = ew.extract(ew.Audio(np.ones(1000), 8000), name, sample_rate=8000).values
    np.testing.assert_allclose(short, [[1, 0.25, 0, 0]], atol=1e-5)


@pytest.mark.parametrize("external", [False, True])
def test_a_saved_model_refuses_other_weights(external, tmp_path, music, cli):
    name = save(tmp_path / "a.onnx", external=external)
    path, file = tmp_path / "model.safetensors", next(music.glob("*/*"))
    done = cli("train", music, "--features", f"mfcc+{name},sample_rate=8000", "--out", path)
    assert done.returncode == 0, done.stderr
    before = ew.load_model(path).predict(file)

    (tmp_path / "beside").unlink(missing_ok=True)
    save(tmp_path / "a.onnx", weights=2 * WEIGHTS, external=external)
    with pytest.raises(ew.EarwitnessError, match="does not have the weights"):
        ew.load_model(path)
    (tmp_path / "copy").mkdir()
    copy = save(tmp_path / "copy" / "b.onnx", external=external)
    [after] = ew.predict(f"{path},features={copy}", file).predictions
    assert after.scores == pytest.approx(before.scores)


@pytest.mark.parametrize("labels", ['["a", "b,c", "7"]', "a\nb,c\n7"])
def test_a_model_takes_its_rate_labels_and_task_from_its_metadata(labels, tmp_path):
    model = Onnx(save(tmp_path / "a.onnx", sample_rate=8000, labels=labels, activation="softmax"))
    [answer] = model.score([AUDIO])
    assert (model.sample_rate, model.task) == (8000, "multiclass")
    expected = dict(zip(["a", "b,c", "7"], special.softmax([1, 0.5, 1.5]), strict=True))
    assert answer.row(0) == pytest.approx(expected, abs=1e-5)


def test_options_override_the_metadata_and_windows_are_averaged(tmp_path, cli):
    from earwitness.audio.encode import encode

    name = save(tmp_path / "a.onnx", 4000, sample_rate=44100, labels="x,y,z")
    (tmp_path / "labels.txt").write_text("peak\nmean\n")
    (tmp_path / "ramp.wav").write_bytes(encode(AUDIO, "wav"))
    options = f"sample_rate=8000,labels={tmp_path}/labels.txt,output=levels,activation=sigmoid"
    done = cli("predict", f"{name},{options}", tmp_path / "ramp.wav", "--json")
    expected = {"peak": special.expit([0.5, 1]).mean(), "mean": special.expit([0.25, 0.75]).mean()}
    assert json.loads(done.stdout)["predictions"][0]["scores"] == pytest.approx(expected, abs=1e-3)


def test_outputs_with_no_names_are_numbered_and_stay_as_they_are(tmp_path):
    model = Onnx(save(tmp_path / "a.onnx"), sample_rate=8000, task="regression")
    assert model.task == "regression"
    assert model.score([AUDIO])[0].row(0) == pytest.approx({"0": 1, "1": 0.5, "2": 1.5}, abs=1e-5)


@pytest.mark.parametrize(
    ("weights", "options", "task"),
    [
        (WEIGHTS, {"output": "levels"}, "multilabel"),
        (10 * WEIGHTS, {}, None),
        (WEIGHTS[:, :1], {}, "regression"),
        (WEIGHTS[:, :1], {"activation": "sigmoid"}, "multilabel"),
    ],
)
def test_scores_show_the_task_where_nothing_states_it(weights, options, task, tmp_path):
    model = Onnx(save(tmp_path / "a.onnx", weights=weights, sample_rate=8000), **options)
    assert model.task == task
    assert model.score([AUDIO])[0].values[0, 0] > 0


@pytest.mark.parametrize("opener", [feature_set, Onnx])
def test_what_cannot_work_is_refused_at_once(opener, tmp_path, monkeypatch):
    def refused(name, message, **options):
        with pytest.raises(ew.EarwitnessError, match=message):
            opener(name, **options)

    path = tmp_path / "a.onnx"
    refused(f"onnx:{path}", "no ONNX file")
    path.write_text("some text")
    refused(f"onnx:{path}", "ONNX Runtime cannot load")
    refused(save(path), "does not state its sample rate")
    refused(save(path, kind="int64"), "takes samples tensor.int64.*not one waveform")
    refused(save(path, length=64), "not one waveform")
    refused(save(path), "'logits' and 'levels'|'logits', 'levels'", output="other")
    name = save(path, sample_rate=8001)
    with ew.workers(device="mps" if sys.platform == "linux" else "cuda:99"):
        refused(name, "cannot use the device")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    refused(name, "extra 'onnx'")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"  # and so before the import


def test_labels_must_be_as_many_as_the_outputs(tmp_path):
    with pytest.raises(ew.UsageError, match="gives 3 scores, and has 2 labels"):
        Onnx(save(tmp_path / "a.onnx", sample_rate=8000, labels="a,b"))


def test_weights_beside_a_loaded_graph_cannot_change_unnoticed(tmp_path):
    features = feature_set(save(tmp_path / "a.onnx", external=True, sample_rate=8000))
    (tmp_path / "beside").write_bytes((2 * WEIGHTS).tobytes())
    with pytest.raises(ew.EarwitnessError, match="does not have the weights"):
        ew.extract(AUDIO, features)


def test_answers_are_cached_by_the_weights(music, tmp_path, monkeypatch):
    calls, ask = [], Onnx.ask
    monkeypatch.setattr(Onnx, "ask", lambda self, clips: calls.append(1) or ask(self, clips))
    corpus = ew.Corpus(ew.Corpus.open(music).paths[:6])

    def audited(weights):
        calls.clear()
        model = Onnx(save(tmp_path / "a.onnx", weights=weights, sample_rate=8000), task="embedding")
        return ew.audit(model, corpus, interventions="gain", audio=False).to_json(), len(calls)

    first, made = audited(WEIGHTS)
    assert made == 3 * 6  # untouched, the sham, and the gain
    assert audited(WEIGHTS) == (first, 0)
    assert audited(2 * WEIGHTS)[1] == made
