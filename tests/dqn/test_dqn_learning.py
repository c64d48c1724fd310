"""Whole learners on environments whose answers are known."""

import numpy as np
import pytest

import extralife
from dqn.agent import Agent, Transitions
from dqn.config import get_config
from envs import GymEnvironment

from helpers import TINY
from probes import Colours

QUICK = TINY | dict(
    discount=0.9,
    max_step=4_000,
    batch_size=32,
    train_frequency=4,
    target_q_update_step=64,
    learning_rate=3e-3,
    learning_rate_decay=0.5,
    learning_rate_decay_step=1_500,
    n_step=1,
    advantage_learning=0,
    workers=0,
)


def new_agent(env_name, **settings):
    config = get_config(env_name=env_name, workers=0, **TINY | settings)
    return Agent(config, GymEnvironment(config))


@pytest.mark.parametrize("n_step", [1, 3])
def test_a_time_limit_is_not_death(n_step):
    policy = extralife.train("probes:TimeLimit-v0", **QUICK | dict(n_step=n_step))
    assert policy.predict([1]).q_values == pytest.approx(1 / (1 - 0.9), abs=0.3)


def test_a_true_end_is():
    q_values = extralife.train("probes:TrueEnd-v0", **QUICK).predict([1]).q_values
    assert q_values.min() > 3 and q_values.max() < 4.1  # Q = 1 + 0.9 * 4/5 * Q = 3.57


def test_the_horizon_is_halved_until_its_warm_up_ends():
    horizon = dict(n_step=2, discount=0.5, horizon_warm_up=500)
    agent = new_agent("probes:TimeLimit-v0", ez_greedy=False, **horizon)
    agent.run_round()
    early, late = agent._sample(499), agent._sample(500)  # of rewards that are all 1
    assert (early.rewards.max(), early.discounts.min()) == (1 + 1 / 4 + 1 / 16, 1 / 64)
    assert (late.rewards.max(), late.discounts.min()) == (1 + 1 / 2, 1 / 4)


def test_a_horizon_that_is_given_holds_from_the_first_step():
    assert get_config(env_name="Breakout-v0").horizon_warm_up
    for given in (dict(n_step=3), dict(discount=0.9)):
        assert not get_config(env_name="Breakout-v0", **given).horizon_warm_up


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"double_q": True, "loss": "huber"},
        {"dueling": True, "history_length": 2},
        {"prioritized": True},
        {
            "double_q": True,
            "dueling": True,
            "prioritized": True,
            "importance_start": 1,
            "average_steps": 200,
            "n_step": 2,
        },
    ],
    ids="+".join,
)
def test_a_delayed_reward_is_valued_and_preferred(variant):
    policy = extralife.train("probes:Corridor-v0", **QUICK | dict(ep_end=0.1) | variant)
    for place, value in enumerate([0.81, 0.9, 1]):
        step = policy.predict(place)
        assert step.q_values == pytest.approx([0.2, value], abs=0.03)
        assert step.action == 2


def test_pixels_keep_their_colours():
    small = dict(screen_height=16, screen_width=16, max_step=1_000, learning_rate=5e-4)
    policy = extralife.train(Colours, **QUICK | small)
    for colour in (0, 1):
        policy.reset()
        assert policy.predict(Colours.picture(colour)).action == colour


@pytest.mark.parametrize(("double_q", "target"), [(False, 1 + 0.5 * 20), (True, 1 + 0.5 * 10)])
def test_one_update_by_hand(double_q, target):
    agent = new_agent("probes:TimeLimit-v0", double_q=double_q, advantage_learning=0)
    for network, q_values in ((agent.q_network, [3, 2]), (agent.target_network, [10, 20])):
        network.set_weights([*(0 * w for w in network.get_weights()[:-1]), np.float32(q_values)])
    state, halves = np.ones((2, 1, 1), np.float32), np.float32([0.5, 0.5])
    weights = np.float32([1, 0.5])
    q_t = agent._target_q_values(state)
    batch = Transitions(state, np.int32([0, 1]), 2 * halves, halves, state, q_t, weights)
    loss, mean_q, errors = agent._update(batch, np.float32(0.25))
    assert errors.numpy().tolist() == [target - 3, target - 2] and mean_q == 2.5
    assert loss == (0.5 * (target - 3) ** 2 + 0.5 * 0.5 * (target - 2) ** 2) / 2
    assert agent.q_network.get_weights()[-1] == pytest.approx([3.25, 2.25], abs=1e-3)  # Adam
    assert agent.target_network.get_weights()[-1].tolist() == [10, 20]


def test_updates_and_target_copies_keep_to_their_periods():
    agent, updates, copies = new_agent("CartPole-v1"), [], []
    agent.update_target_network = lambda: copies.append(int(agent.optimizer.iterations))
    for _ in range(8):
        agent.run_round()
        updates.append(int(agent.optimizer.iterations))
    # The third round is the first to see 64 transitions, and learns for steps 33 to 64.
    assert updates == [0, 0, 4, 8, 12, 16, 20, 24]
    assert copies == [(96 - 32) // 8, (192 - 32) // 8]


def test_a_classic_loop_written_by_hand_learns():
    agent = new_agent("probes:Corridor-v0", learning_rate=3e-3, train_frequency=2)
    agent.history.add(agent.environment.reset()[0])
    for _ in range(400):
        actions = agent.predict(agent.history.get(), test_ep=0.5)
        observations, rewards, terminals, _, _ = agent.environment.step(actions)
        agent.observe(observations, rewards, actions, terminals)
    assert agent.step == 1600 and agent.memory.count == 400
    assert agent.play(n_episode=3, test_ep=0).scores == [1, 1, 1]


@pytest.mark.parametrize("model", ["nature", "m1", "m2"])
def test_the_old_presets_train(model):
    agent = new_agent("Breakout-v0", model=model)
    before = agent.q_network.get_weights()
    played = [agent.run_round() for _ in range(3)]
    assert played[-1].metrics["loss"] > 0 and played[-1].metrics["learning_rate"] == 0.00025
    after = agent.q_network.get_weights()
    assert all((old != new).any() for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize("rule", ["munchausen", "advantage_learning"])
def test_a_bonus_keeps_the_best_value_and_widens_the_gap(rule):
    settings = {name: value for name, value in QUICK.items() if name != "advantage_learning"}
    settings |= {"ep_end": 0.3, "normalize": False, rule: 0.2}
    policy = extralife.train("probes:Corridor-v0", **settings)
    # The worse action's value falls by alpha / (1 - alpha) times its true gap.
    assert policy.predict(0).q_values == pytest.approx([0.2 - 0.61 / 4, 0.81], abs=0.04)


def test_the_saved_agent_is_a_moving_average_that_does_not_affect_learning():
    plain, averaging = (new_agent("CartPole-v1", average_steps=steps) for steps in (0, 16))
    for agent in (plain, averaging):
        for _ in range(12):
            agent.run_round()
    before = averaging.policy.model.get_layer("q").bias.numpy()
    plain.run_round(), averaging.run_round()
    latest = averaging.q_network.get_weights()[-1]
    np.testing.assert_equal(latest, plain.q_network.get_weights()[-1])
    averaging.save_model()
    saved = extralife.load(averaging.run.folder).model.get_layer("q").bias.numpy()
    assert saved == pytest.approx(latest + (before - latest) * np.exp(-32 / 16), abs=1e-7)


def test_no_batch_uses_values_from_before_a_target_copy():
    agent = new_agent("CartPole-v1", target_q_update_step=24, double_q=True)
    update, checked = agent._update, []

    def checking_update(*arguments):
        s_t, q_t = arguments[0][4:6]
        checked.append(np.allclose(q_t, agent.target_network(s_t), atol=1e-6))
        return update(*arguments)

    agent._update = checking_update
    for _ in range(6):
        agent.run_round()
    assert checked == [True] * 16


def test_one_call_makes_the_updates_and_copies_that_many_would():
    grouped, single = (new_agent("CartPole-v1", target_q_update_step=24) for _ in range(2))
    single._groups = lambda due: [range(number, number + 1) for number in due]
    for agent in (grouped, single):
        agent._is_grouped = True
        for _ in range(2):
            agent.run_round()
    one = grouped.memory.sample()
    for agent in (grouped, single):
        agent.memory.sample = lambda _, count, __: type(one)(*(x.repeat(count, 0) for x in one))
    single._learn(range(1, 4))  # the third update is at step 24
    copied = single.q_network.get_weights()[-1]
    single._learn(range(4, 6)), grouped._learn(range(1, 6))
    np.testing.assert_array_equal(grouped.target_network.get_weights()[-1], copied)
    np.testing.assert_array_equal(*(a.q_network.get_weights()[-1] for a in (grouped, single)))
    assert (grouped.q_network.get_weights()[-1] != copied).all()


def test_the_average_can_explore_and_be_the_target():
    agent = new_agent("CartPole-v1", average_steps=16, learns_with_average=True, normalize=False)
    for _ in range(4):
        agent.run_round()
    agent.update_target_network()
    states = agent.history.get()
    averaged = agent.policy.q_values(states)
    np.testing.assert_allclose(agent._actor_q_values(states), averaged, atol=1e-6)
    np.testing.assert_allclose(agent.target_network(states), averaged, atol=1e-6)
    assert np.abs(agent.q_network(states) - averaged).max() > 1e-5
