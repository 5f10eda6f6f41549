"""The test against chance, on scores whose cause is known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rewp.decoders.chance import Stretches


def claims(make, count=240, tries=100):
    random, stretches = np.random.default_rng(0), Stretches.of(np.zeros(count))
    made = (make(random, np.arange(count)) for _ in range(tries))
    return np.mean([stretches.score(scores, won).beats_chance for scores, won in made])


def blocked(random, trial):
    rich = (trial + random.integers(50)) // random.integers(12, 60) % 2
    return 2 * rich + random.normal(size=len(trial)), random.random(len(trial)) < 0.2 + 0.6 * rich


def drifting(random, trial):
    return trial / 60 + random.normal(size=len(trial)), random.random(len(trial)) < np.linspace(0.2, 0.9, len(trial))


def true(random, trial):
    won = random.random(len(trial)) < 0.5
    return 0.55 * won + random.normal(size=len(trial)), won


@pytest.mark.parametrize("null", [blocked, drifting])
def test_what_follows_time_alone_does_not_beat_chance(null):
    assert claims(null) <= 0.06


def test_an_effect_of_the_usual_size_does():
    assert claims(true) >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_the_auc_is_that_of_each_block_weighted_by_its_pairs(seed):
    random = np.random.default_rng(seed)
    blocks = np.repeat(np.arange(4), random.integers(15, 40, 4))
    scores, won = random.integers(8, size=len(blocks)).astype(float), random.random(len(blocks)) < 0.5
    each = [(won[blocks == block], scores[blocks == block]) for block in range(4)]
    expected = np.average([roc_auc_score(*one) for one in each], weights=[y.sum() * (~y).sum() for y, _ in each])
    assert Stretches.of(blocks).auc(scores, won) == pytest.approx(expected)


@pytest.mark.parametrize("graded", [False, True])
def test_shuffles_stay_within_stretches_and_have_the_stated_variance(graded):
    random, stretches = np.random.default_rng(0), Stretches.of(np.repeat([7, 3, 7], [20, 90, 12]))
    labels, orders = random.random(122) ** 2, stretches.shuffles(3000, random)
    labels = labels if graded else labels > 0.5
    assert (stretches.index[orders] == stretches.index).all()
    spread = stretches.auc(random.normal(size=122), labels[orders]).var()
    assert spread == pytest.approx(stretches.null_variance(labels), rel=0.1)


def test_outcomes_that_never_meet_give_no_verdict():
    won = np.repeat([0, 1], 30)
    assert Stretches.of(won).score(won + 0.0, won) is None
