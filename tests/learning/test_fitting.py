"""Parameter and model recovery."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from rewp.learning.fitting import likelihood
from rewp.learning.fitting.comparison import compare, lead_of_afresh
from rewp.learning.fitting.hindsight import prediction_errors
from rewp.learning.fitting.likelihood import MODELS, course_of, fit
from rewp.learning.models.scale import RewardScale
from rewp.learning.tasks.players import RulePlayer, rescorla_player
from rewp.learning.trial import Trial
from support.choices import play

SCALE = RewardScale([0, 1])
PEOPLE = {
    "philiastides": ({"alpha": 0.3}, 5, "reversal"),
    "williams": ({"alpha": 0.3, "initial_weight": 0.2}, 2, "words"),
    "asymmetric": ({"alpha": 0.7, "loss_alpha": 0.15}, 6, "reversal"),
    "forgetting": ({"alpha": 0.5, "decay": 0.25}, 8, "reversal"),
}


def person(name, trials=1050):
    parameters, beta, task = PEOPLE[name]
    rule = MODELS[name].rule(SCALE, **{key: np.array([value]) for key, value in parameters.items()})
    return play(RulePlayer(rule, beta, seed=0), task, trials)


def test_rescorla_wagner_is_recovered_across_people():
    truth = np.random.default_rng(0).uniform([0.1, 2], [0.8, 9], (16, 2))
    people = [play(rescorla_player(seed, *row), trials=700, seed=seed) for seed, row in enumerate(truth)]
    found = np.array([[*fit(MODELS["philiastides"], trials, SCALE).values()] for trials in people])
    for true, fitted in zip(truth.T, found.T, strict=True):
        assert np.corrcoef(true, fitted)[0, 1] > 0.9
        assert np.median(fitted / true) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("name", MODELS)
def test_the_model_that_made_the_choices_wins_with_its_parameters(name):
    best = min(compare(person(name), "afresh"), key=lambda row: row["bic"] if row["model"] != "default" else np.inf)
    parameters, beta, _ = PEOPLE[name]
    assert best["model"] == name and not best["at_bound"]
    assert best["beta"] == pytest.approx(beta, rel=0.2)
    for key, value in parameters.items():
        assert best[key] == pytest.approx(value, abs=0.2 if key == "initial_weight" else 0.1)
    free = len(parameters) + 1
    assert best["bic"] == pytest.approx(free * np.log(best["choices"]) - 2 * best["log_likelihood"])


@pytest.mark.parametrize("name", MODELS)
def test_a_general_optimiser_finds_nothing_better(name):
    trials, model = person("forgetting", 120), MODELS[name]
    bounds = model.bounds | {"beta": (likelihood.MIN_BETA, likelihood.MAX_BETA)}

    def loss(x):
        return -course_of(model, dict(zip(bounds, x, strict=True)), trials, SCALE).log_p_choices(x[-1:]).sum()

    found = np.array([*fit(model, trials, SCALE).values()])
    assert minimize(loss, found, bounds=list(bounds.values())).fun > loss(found) - 0.02


def test_a_table_too_long_for_one_pass_gives_the_same_fit(monkeypatch):
    trials = person("asymmetric", 100)
    whole = fit(MODELS["asymmetric"], trials, SCALE)
    monkeypatch.setattr(likelihood, "MAX_CELLS", 10_000)
    assert fit(MODELS["asymmetric"], trials, SCALE) == pytest.approx(whole, rel=0.01)


def test_random_choices_are_called_chance_and_perfect_ones_are_flagged():
    rows = compare(play(rescorla_player(0, beta=0)), "carry")
    assert min(rows, key=lambda row: row["bic"])["model"] == "chance"
    flawless = compare([Trial(("A", "B"), "A", 1), Trial(("A", "B", "C"), "A", 1)] * 20, "carry")[1]
    assert flawless["log_likelihood"] == pytest.approx(np.log(0.5), abs=0.01)
    assert "beta" in flawless["at_bound"]


def test_the_fit_tells_new_items_from_a_mere_break():
    trials = [t for b in range(10) for t in (replace(x, block=b) for x in play(rescorla_player(b), trials=20, seed=b))]
    assert lead_of_afresh(trials) > 0
    breaks = [replace(trial, block=at // 20) for at, trial in enumerate(play(rescorla_player(0), trials=200))]
    assert lead_of_afresh(breaks) < 0


def test_errors_in_hindsight_are_the_players_own():
    trials, twin = play(rescorla_player(0), trials=350), rescorla_player(0)
    own = [twin.learn(trial, trial.choice, trial.reward) for trial in trials]
    errors = prediction_errors([replace(trial, reward=10 * trial.reward) for trial in trials])
    assert errors.rpe / 10 == pytest.approx(own, abs=0.12)
    assert errors.abs_rpe == pytest.approx(abs(errors.rpe) / 10)
    assert errors.positive.tolist() == [trial.reward for trial in trials]


def test_hindsight_without_choices_or_trials():
    errors = prediction_errors([Trial(reward=1), Trial(), Trial(reward=0)])
    assert errors.fit is None and np.isnan(errors.abs_rpe).all()
    assert errors.rpe == pytest.approx([0.5, np.nan, -0.655], abs=0.02, nan_ok=True)
    assert not len(prediction_errors([]).rpe)
