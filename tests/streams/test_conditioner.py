from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from rewp.common.errors import InputError
from rewp.engine.marker import Marker
from rewp.schema.rigs import Rig
from rewp.streams.conditioning.conditioner import Conditioner
from rewp.streams.source import Batch, Channel, Layout
from support.amplifier import noise

RATE = 250


def layout(*names, unit="uV", rate=RATE):
    return Layout(rate, tuple(Channel(name, "EEG", unit) for name in names))


def convert(conditioner, samples, markers=(), cuts=()):
    """Everything that comes out, with each marker sent along with its sample."""
    stamps = 100 + np.arange(len(samples)) / conditioner.layout.rate
    out = []
    for start, stop in pairwise([0, *sorted(cuts), len(samples)]):
        due = [m for m in markers if start <= round((m.stamp - 100) * conditioner.layout.rate) < stop]
        out.append(conditioner.convert(Batch(samples[start:stop], stamps[start:stop], due)))
    return Batch(
        np.concatenate([batch.samples for batch in out]),
        np.concatenate([batch.stamps for batch in out]),
        [marker for batch in out for marker in batch.markers],
        [notice for batch in out for notice in batch.notices],
    )


def triggers(line, rig=None, name="Trigger", cuts=()):
    samples = np.c_[noise(len(line) / RATE, 1), line]
    out = convert(Conditioner(layout("Cz", name), rig), samples, cuts=cuts)
    return [(marker.sample, marker.label) for marker in out.markers]


@pytest.mark.parametrize(
    ("declared", "sent_per_microvolt", "told"),
    [
        ("microvolts", 1, False),
        ("", 1, False),
        ("µV", 1, False),
        ("ÂµV", 1, False),
        ("-6", 1, False),
        ("counts", 1, False),
        ("V", 1e-6, False),
        ("0", 1e-6, False),
        ("mV", 1e-3, False),
        ("nV", 1e3, False),
        ("microvolts", 1e-6, True),
        ("", 1e-6, True),
        ("volts", 1, True),
    ],
)
def test_eeg_comes_out_in_microvolts(declared, sent_per_microvolt, told):
    eeg = noise(2, 2).astype(float) + 20_000
    out = convert(Conditioner(layout("Fz", "Cz", unit=declared)), eeg * sent_per_microvolt)
    np.testing.assert_allclose(out.samples, eeg)
    assert [notice.code for notice in out.notices] == ["unit"] * told


def test_a_size_that_no_unit_explains_is_refused_until_it_passes():
    eeg = noise(4, 2)
    out = convert(Conditioner(layout("Fz", "Cz")), np.r_[eeg[:500] * 1e-3, eeg[500:]])
    assert np.isnan(out.samples[:490]).all()
    np.testing.assert_array_equal(out.samples[600:], eeg[600:])
    assert [notice.level for notice in out.notices] == ["error", "info"]


def test_a_unit_that_is_set_is_believed():
    eeg = noise(1, 2)
    out = convert(Conditioner(layout("Fz", "Cz"), Rig(unit="mV")), eeg * 1e-3)
    np.testing.assert_allclose(out.samples, eeg, rtol=1e-6)


def test_the_unit_is_judged_when_a_flat_start_ends():
    eeg = noise(3, 2)
    eeg[:300], eeg[300:320] = 0, np.nan
    np.testing.assert_allclose(convert(Conditioner(layout("Fz", "Cz")), eeg * 1e-6).samples, eeg, rtol=1e-6)


def test_plain_eeg_is_not_copied():
    conditioner = Conditioner(layout("Fz", "Cz", "AUX"))
    convert(conditioner, noise(1, 3))
    chunk = noise(0.04, 3)
    assert np.shares_memory(conditioner.convert(Batch(chunk, np.arange(10.0))).samples, chunk)


def test_integer_samples_become_floats():
    out = convert(Conditioner(layout("Fz", "Cz")), noise(1, 2).astype(np.int16))
    assert out.samples.dtype.kind == "f"


@pytest.mark.parametrize("idle", [0, -1, np.nan])
def test_a_trigger_counts_once_at_its_onset(idle):
    line = np.full(500, idle, float)
    line[:5], line[100], line[200:260], line[260:270], line[400:] = 9, 31, 30, 20, 31
    assert triggers(line) == [(100, "31"), (200, "30"), (260, "20"), (400, "31")]


def test_status_bits_are_no_triggers():
    line = np.full(500, -8192000.0)
    line[100:105] += 1
    line[300:] += 1 << 20
    assert triggers(line, name="Status") == [(100, "1")]


def test_a_mask_leaves_out_lines_that_float_high():
    line = np.full(500, 0xFF00)
    line[100:105] += 31
    assert triggers(line, Rig(trigger_mask=255)) == [(100, "31")]


def test_lines_that_switch_a_sample_apart_give_one_code():
    line = np.zeros(500)
    line[100], line[101:110], line[110] = 24, 31, 7
    assert triggers(line, Rig(trigger_hold=2)) == [(100, "31")]


def test_a_resampled_trigger_keeps_its_code_and_time():
    fast = np.zeros(4000)
    fast[800:1600], fast[2400:3200] = 31, 30
    samples = np.c_[noise(2, 1), signal.resample_poly(fast, 1, 8)]
    out = convert(Conditioner(layout("Cz", "Trigger"), Rig(trigger_hold=2)), samples)
    assert [(marker.sample, marker.label) for marker in out.markers] == [(100, "31"), (300, "30")]
    assert [notice.code for notice in out.notices] == ["trigger_smeared"]


@pytest.mark.parametrize(("choice", "labels"), [(True, ["1", "2"]), ("marker", ["2"]), (False, []), ("Pz", ["3"])])
def test_the_choice_of_trigger_channels_is_kept_in_the_rig(choice, labels):
    samples = np.c_[noise(1, 1), np.zeros((250, 3))]
    samples[100, 1], samples[110, 2], samples[120, 3] = 1, 2, 3
    first = Conditioner(layout("Cz", "Trigger", "Marker", "Pz"), triggers=choice)
    again = Conditioner(first.layout, Rig.model_validate_json(first.rig.model_dump_json()))
    for conditioner in (first, again):
        assert [marker.label for marker in convert(conditioner, samples).markers] == labels


def test_a_set_delay_moves_markers_and_triggers():
    samples = np.c_[noise(2, 1), np.arange(500) == 100]
    out = convert(Conditioner(layout("Cz", "Trigger"), Rig(delay=0.2)), samples, [Marker("a", 101)])
    assert out.markers == [Marker("1", pytest.approx(100.6), 150), Marker("a", 101.2)]


def flashes(height):
    """A choice, then feedback that the screen shows 40 ms late."""
    samples = noise(30, 2) / [1, 6]
    markers = []
    for second in range(1, 29):
        samples[second * RATE + 10 : second * RATE + 35, 1] += height
        markers += [Marker("choice", 99.9 + second), Marker("feedback", 100.0 + second)]
    return samples, markers


@pytest.mark.parametrize(("height", "delay"), [(500, 0.04), (-500, 0.04), (0, 0.0)])
@pytest.mark.parametrize("cuts", [(), range(7, 7500, 7)])
def test_a_photodiode_measures_the_delay(height, delay, cuts):
    samples, markers = flashes(height)
    out = convert(Conditioner(layout("Cz", "Photodiode")), samples, markers, cuts)
    moved = [after.stamp - before.stamp for before, after in zip(markers, out.markers, strict=True)]
    assert moved == pytest.approx([0] * 16 + [delay] * 40, abs=1e-6)
    assert ["40 ms" in notice.message for notice in out.notices] == [True] * bool(height)


@given(
    steps=st.lists(st.tuples(st.sampled_from([0, -1, 1, 30, 31, 7.5, np.nan]), st.sampled_from([1, 2, 3, 90]))),
    cuts=st.lists(st.integers(0, 500)),
    hold=st.integers(1, 4),
    scale=st.sampled_from([1, 1e-3, 1e-6]),
    flat=st.integers(0, 200),
)
def test_any_chunking_gives_the_same(steps, cuts, hold, scale, flat):
    line = np.resize([0.0, *(value for value, length in steps for _ in range(length))], 500)
    samples = np.c_[noise(2, 2) * scale, line]
    samples[:flat, :2] = 0
    first = Conditioner(layout("Fz", "Cz", "Trigger"), Rig(trigger_hold=hold))
    whole = convert(first, samples)
    for pieces in (cuts, range(500)):
        chunked = convert(Conditioner(first.layout, first.rig), samples, cuts=pieces)
        np.testing.assert_array_equal(chunked.samples, whole.samples)
        np.testing.assert_array_equal(chunked.stamps, whole.stamps)
        assert chunked.markers == whole.markers
        assert sorted(n.message for n in chunked.notices) == sorted(n.message for n in whole.notices)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (layout("AUX1", "Counter"), "holds no EEG"),
        (layout(*(f"E{n}" for n in range(301))), "limit is 300"),
        (layout("Cz", rate=50), "50 Hz"),
        (layout("Cz", rate=0), "no regular rate"),
    ],
)
def test_what_cannot_be_decoded_is_refused_but_can_be_inspected(source, cause):
    with pytest.raises(InputError, match=cause):
        Conditioner(source)
    assert len(Conditioner(source, check=False).kinds) == len(source.channels)
