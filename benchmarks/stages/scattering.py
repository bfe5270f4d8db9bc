"""Set c beside the faster of Kymatio's two front ends."""

from harness import Stage, clip, fastest

import earwitness as ew
from earwitness.features.names import feature_set

# Kymatio pads to a power of two, and this length, 22 s, wastes the least of one.
SAMPLES = 60 * 2**13
OCTAVES = 10  # gives Kymatio as many paths as set c has


def samples(number):
    return clip(number).samples[:SAMPLES]


def kymatio():
    """Its faster front end's name, that front end as a function, and its number of paths."""
    import torch
    from kymatio.scattering1d.frontend.numpy_frontend import ScatteringNumPy1D
    from kymatio.scattering1d.frontend.torch_frontend import ScatteringTorch1D

    torch.set_num_threads(1)
    with_numpy = ScatteringNumPy1D(J=OCTAVES, shape=SAMPLES, Q=(8, 2))
    with_torch = torch.no_grad()(ScatteringTorch1D(J=OCTAVES, shape=SAMPLES, Q=(8, 2)).forward)
    fronts = {
        "NumPy": lambda number: with_numpy(samples(number)),
        "torch": lambda number: with_torch(torch.from_numpy(samples(number))),
    }
    assert with_numpy.pad_left + SAMPLES + with_numpy.pad_right == 2**19
    name = fastest(fronts)
    return name, fronts[name], len(fronts[name](0))


def stages():
    def ours(number):
        return ew.extract(ew.Audio(samples(number), 22050), "scattering-c")

    front, peer, their_paths = kymatio()
    our_paths = feature_set("scattering-c").engine.n_paths
    yield Stage(
        "scattering-c",
        ours,
        f"Kymatio ({front})",
        peer,
        note=f"Kymatio computes {their_paths:,} paths and set c has {our_paths}.",
    )
