"""Rewards that come after their feedback, in `outcome` markers."""

import json

import numpy as np
import pytest

from rewp.engine.marker import Marker
from rewp.schema.events import EVENT, settled_trials
from support.signals import START, drive, make_engine, noise, of_type, regular

ONSETS = 2.0 + np.arange(40)
REWARDS = np.random.default_rng(0).integers(2, size=len(ONSETS)).tolist()
EEG = noise(46)
for onset in ONSETS[np.equal(REWARDS, 1)]:
    EEG[:, 1] += 25 * np.exp(-(((np.arange(len(EEG)) / 250 - onset - 0.3) / 0.05) ** 2))


def marker(onset, **fields):
    return Marker(json.dumps(fields), START + onset)


def session(delay, with_ids=True, **options):
    """With `delay` None, each feedback carries its own reward."""
    markers = []
    for number, (onset, reward) in enumerate(zip(ONSETS, REWARDS, strict=True)):
        known = {"id": number} if with_ids else {}
        paid = {"reward": reward, "metadata": {"paid": True}}
        shown = {"options": ["A", "B"], "choice": "AB"[reward]} | known
        markers.append(marker(onset, event="feedback", **shown, **(paid if delay is None else {})))
        markers += [] if delay is None else [marker(onset + delay, event="outcome", **known, **paid)]
    engine = make_engine()
    return drive(engine, EEG, regular(EEG), sorted(markers, key=lambda each: each.stamp), **options), engine


@pytest.fixture(scope="module")
def prompt():
    return of_type(session(None)[0], "trial")


@pytest.mark.parametrize(("delay", "with_ids"), [(0.05, True), (0.6, False), (2.5, True)])
def test_a_late_reward_reaches_the_trial_the_learner_and_the_decoder(prompt, delay, with_ids):
    events, engine = session(delay, with_ids)
    assert [trial["reward"] for trial in of_type(events, "trial")] == [None] * len(ONSETS)
    settled = settled_trials(map(EVENT.validate_python, events))
    assert [(trial.reward, trial.metadata) for trial in settled] == [(reward, {"paid": True}) for reward in REWARDS]
    assert settled[-1].learner.values == pytest.approx(prompt[-1]["learner"]["values"], abs=0.05)
    assert engine.decoder.to_model().quality.trials == len(ONSETS)
    expected = [trial["valence"]["p_positive"] for trial in prompt[-10:]]
    assert [trial.valence.p_positive for trial in settled[-10:]] == pytest.approx(expected, abs=0.1)


def test_chunking_does_not_change_when_outcomes_are_learned():
    assert session(0.3, sizes=[2000], lateness=-5)[0] == session(0.3, sizes=[30])[0]


def test_an_outcome_does_not_wait_for_eeg_that_has_stopped():
    engine = make_engine(decode=False)
    engine.receive(EEG[:750], regular(EEG)[:750], [marker(2, event="feedback"), marker(5, event="outcome", reward=1)])
    engine.expire("stalled", engine.overdue(-1))
    assert [(event.type, event.reward) for event in engine.events()] == [("trial", None), ("outcome", 1)]
