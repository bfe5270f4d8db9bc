"""Learning 1,024 atoms from 51,200 frames, beside SPAMS."""

import numpy as np
import spams
from harness import Stage
from stages.lasso import unit_frames

import earwitness as ew
from earwitness.learning.dictionary import BATCH_SIZE, STEPS

ATOMS = 1024


def objective(frames, atoms):
    penalty = frames.shape[1] ** -0.5
    codes = ew.sparse_encode(frames, atoms, penalty=penalty)
    return (0.5 * ((frames - codes @ atoms) ** 2).sum() + penalty * abs(codes).sum()) / len(frames)


def stages():
    frames = np.concatenate([unit_frames(number)[::2] for number in range(100, 180)])
    unseen = np.concatenate([unit_frames(number)[::8] for number in range(20)])
    found = {}

    def ours(number, steps=STEPS):
        found["ours"] = ew.learn_dictionary(frames, ATOMS, steps=steps, seed=number)

    def peer(number, steps=STEPS):
        options = {"lambda1": frames.shape[1] ** -0.5, "mode": 2, "numThreads": 1, "verbose": False}
        found["peer"] = spams.trainDL(
            frames.T, K=ATOMS, batchsize=BATCH_SIZE, iter=steps, **options
        ).T

    stage = Stage(
        "dictionary, 51,200 frames",
        ours=ours,
        peer_name="SPAMS trainDL",
        peer=peer,
        rounds=1,
        warm_up=lambda: (ours(0, steps=1), peer(0, steps=1)),
    )
    yield stage
    ours_reached, peer_reached = (objective(unseen, found[side]) for side in ("ours", "peer"))
    stage.note = (
        f"The objective on 20 other clips is {ours_reached:.5f}; SPAMS has {peer_reached:.5f}."
    )
