"""Coding one clip with 1,024 atoms, beside SPAMS."""

import functools

import numpy as np
import spams
from harness import Stage, clip_path

import earwitness as ew
from earwitness.learning.dictionary import unit_rows

ROUNDS = 7


@functools.cache
def unit_frames(number):
    return unit_rows(ew.extract(clip_path(number), "log-cqt-ratescale").values)


def stages():
    atoms = ew.learn_dictionary(np.concatenate([unit_frames(n) for n in range(100, 140)]))
    clips = [unit_frames(number) for number in range(ROUNDS + 1)]
    penalty = atoms.shape[1] ** -0.5
    gram = np.asfortranarray(atoms @ atoms.T)

    def peer(number):
        frames = clips[number]
        products = (frames @ atoms.T).T
        return spams.lasso(frames.T, Q=gram, q=products, lambda1=penalty, mode=2, numThreads=1)

    yield Stage(
        "lasso, one clip, 1,024 atoms",
        ours=lambda number: ew.sparse_encode(clips[number], atoms, penalty=penalty),
        peer_name="SPAMS lasso",
        peer=peer,
        rounds=ROUNDS,
        note="All frames of log-cqt-ratescale. Both sides have the dictionary's Gram matrix.",
    )
