"""The update that a GPU would run, compiled with XLA, gives the plain one's numbers on a CPU."""

import numpy as np
import pytest

import extralife

from helpers import TINY

ROLLOUTS = dict(envs=4, steps_per_batch=8, test_step=0, overlap=False, max_step=32)


@pytest.mark.parametrize(
    ("env_name", "settings"),
    [
        ("Breakout-v0", TINY | dict(max_step=96, double_q=True, bfloat16=False, optimizer="adam")),
        ("Pendulum-v1", ROLLOUTS | dict(algo="ppo")),
        (
            "Pendulum-v1",
            dict(algo="td3", steps_per_batch=8, learn_start=64, max_step=128, test_step=0),
        ),
        ("SC2Sim/DefeatRoaches", ROLLOUTS | dict(res=8, layout="broad")),
    ],
)
def test_xla_changes_no_number(env_name, settings):
    start, plain, compiled = (
        np.concatenate([w.numpy().ravel() for w in policy.model.trainable_weights])
        for policy in (
            extralife.train(env_name, run_dir=name, workers=0, **settings | changes)
            for name, changes in dict(
                start=dict(max_time=0), plain=dict(xla=False), compiled=dict(xla=True)
            ).items()
        )
    )
    assert (plain != compiled).any()  # or XLA was not used
    assert np.linalg.norm(compiled - plain) < 0.01 * np.linalg.norm(plain - start)
