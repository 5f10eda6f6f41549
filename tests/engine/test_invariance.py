import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewp.engine.marker import Marker
from support.signals import START, drive, make_engine, noise, of_type, regular, task_markers

EEG = noise(32)
ONSETS = 2 + 1.137 * np.arange(14)
MARKERS = [*task_markers(ONSETS), Marker("mystery", START + 6.0)]
JITTERED = regular(EEG) + np.repeat(np.random.default_rng(1).exponential(0.002, len(EEG) // 10), 10)


def events(eeg=EEG, stamps=JITTERED, **options):
    return drive(make_engine(), eeg, stamps, MARKERS, **options)


@pytest.fixture(scope="module")
def reference():
    return events()


def test_the_reference_decodes_and_numbers_everything(reference):
    assert [trial["status"] for trial in of_type(reference, "trial")] == ["ok"] * 14
    assert [event["seq"] for event in reference] == list(range(1, len(reference) + 1))
    assert [trial["onset"] for trial in of_type(reference, "trial")] == pytest.approx(ONSETS, abs=0.004)
    assert len(of_type(reference, "early")) == 14


@given(sizes=st.lists(st.integers(1, 9000), min_size=1, max_size=6).filter(lambda sizes: sum(sizes) > 9 * len(sizes)))
def test_any_chunking_gives_the_same_events(reference, sizes):
    assert events(sizes=sizes) == reference


def test_single_samples_give_the_same_events(reference):
    assert events(sizes=[1]) == reference


@pytest.mark.parametrize("lateness", [-1000, -0.5, 0.3, 2, 10, 11.5])
def test_early_and_late_markers_give_the_same_events(reference, lateness):
    assert events(sizes=[25], lateness=lateness) == reference


def test_chunking_does_not_change_how_faults_are_told():
    eeg = EEG.copy()
    eeg[1100:1130] = np.nan
    eeg[3000:3400, 2] = 7
    kept = np.r_[:2250, 2270 : len(eeg)]
    whole, split = (events(eeg[kept], JITTERED[kept], sizes=sizes, lateness=-1) for sizes in ([9000], [7, 3]))
    assert whole == split
    assert sum(trial["status"] == "rejected" for trial in of_type(whole, "trial")) >= 2


def test_a_choice_that_arrives_after_its_feedback_still_counts(reference):
    assert drive(make_engine(), EEG, JITTERED, MARKERS[::-1], lateness=-2) == reference


def test_a_dry_run_changes_nothing():
    eeg, markers, dry_runs = noise(12), task_markers(np.arange(1, 11, 0.7)), []
    engine = make_engine()
    receive = engine.receive
    engine.receive = lambda *chunk: (dry_runs.append(engine.dry_run()), receive(*chunk))
    events = drive(engine, eeg, regular(eeg), markers, sizes=(3,))
    assert events == drive(make_engine(), eeg, regular(eeg), markers)
    assert {event.trial for event in dry_runs if event and event.valence} == set(range(1, 16))
