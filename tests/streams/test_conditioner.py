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


def held(*levels):
    """A trigger line from (value, samples) pairs. The first value stands for 100 samples, and the last to the end."""
    line = [value for value, length in [(levels[0], 100), *levels[1:-1]] for _ in range(length)]
    return np.r_[line, np.full(500 - len(line), levels[-1])]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        pytest.param(held(0, (30, 1), (31, 5), (30, 1), 0), [(100, "31")], id="one line late, up and down"),
        pytest.param(held(0, (31, 1), (30, 5), 0), [(100, "30")], id="overshoot"),
        pytest.param(held(0, (30, 1), (31, 1), 0), [(100, "31")], id="pulse of two samples"),
        pytest.param(held(0, (31, 40), (30, 1), (31, 40), (0, 1), (31, 9), 0), [(100, "31")], id="glitches"),
        pytest.param(held(0, (20, 50), (30, 1), (11, 50), 0), [(100, "20"), (151, "11")], id="code to code"),
        pytest.param(held(0, (20, 5), (0, 1), (31, 1), 0), [(100, "20"), (106, "31")], id="brief code after a rest"),
        pytest.param(held(0, (11, 1), (20, 1), 0), [(100, "11"), (101, "20")], id="markers in a row"),
        pytest.param(held(0, (31, 9), (287, 40), (31, 9), 0), [(100, "31"), (109, "256")], id="button within a code"),
        pytest.param(held(0, (31, 9), (159, 40), (31, 9), 0), [(100, "31"), (109, "128")], id="input on line 8"),
        pytest.param(held(0, (512, 9), (543, 1), (512, 9), 0), [(100, "512"), (109, "31")], id="code within a button"),
        pytest.param(held(0, (256, 9), (287, 9), (31, 9), 0), [(100, "256"), (109, "31")], id="overlap"),
        pytest.param(held(0, (287, 9), (31, 9), 0), [(100, "287"), (100, "31")], id="on together"),
        pytest.param(
            held(0xFF00, (0xFF1F, 5), (0xFF00, 9), (0xFF1E, 1), 0xFF00), [(100, "31"), (114, "30")], id="high"
        ),
        pytest.param(held(-256, (-225, 5), -256), [(100, "31")], id="high lines of a signed port"),
        pytest.param(held(128, (148, 5), (159, 5), 128), [(100, "20"), (105, "31")], id="line 8 always on"),
        pytest.param(held(255, (31, 5), 0), [(100, "31")], id="port as it was powered on"),
        pytest.param(
            held(0, (300, 5), (301, 5), (302, 5), 0), [(100, "300"), (105, "301"), (110, "302")], id="16 bits"
        ),
        pytest.param(
            held(0, (11, 9), (5, 9), (37, 9), (5, 9), 31),
            [(100, "11"), (109, "5"), (118, "37"), (127, "5"), (136, "31")],
            id="a port that never rests",
        ),
        pytest.param(held(0, (-1, 1), (0, 9), (-2, 3), 0), [(100, "-1"), (110, "-2")], id="negative codes"),
        pytest.param(held(-1, (31, 1), (-1, 9), (0, 1), -1), [(100, "31")], id="changes only"),
    ],
)
def test_a_port_gives_each_code_once(line, expected):
    assert triggers(line) == triggers(line, cuts=range(500)) == expected


@pytest.mark.parametrize(("name", "value"), [("Status", 1 << 16), ("Trigger", -99)])
def test_a_break_in_a_trigger_channel_parts_the_stamps(name, value):
    line = held(0, (value, 1 if value < 0 else 50), (0, 99), (31, 5), 0)
    out = convert(Conditioner(layout("Cz", name)), np.c_[noise(2, 1), line], [Marker("before", 100.3)], [30, 101])
    assert np.flatnonzero(np.diff(out.stamps) > 1).tolist() == [99]
    before, trigger = out.markers
    assert (before.stamp, trigger.label, trigger.stamp) == (100.3, "31", out.stamps[trigger.sample])


@pytest.mark.parametrize(
    ("unit", "rig"), [("0.1 uV", None), ("counts", Rig(scale=0.1)), ("", Rig(scale=100, unit="nV"))]
)
def test_counts_are_scaled(unit, rig):
    counts = np.rint(noise(1, 2) * 10).astype(np.int16)
    np.testing.assert_allclose(convert(Conditioner(layout("Fz", "Cz", unit=unit), rig), counts).samples, counts / 10)


FOREHEAD = layout("Fp1", "Fp2", "Cz", "Pz")


def blinking(shape=lambda t: np.exp(-0.5 * (t / 0.06) ** 2), heights=(150, 140, 20, 10), signs=(1,) * 15):
    times = np.arange(50 * RATE) / RATE
    waves = sum(sign * shape(times - 2 - 3.1 * number) for number, sign in enumerate(signs))
    return noise(50, 4) + np.outer(waves, heights) + 3000


def test_inverted_eeg_is_turned_over_once_its_blinks_show_it():
    eeg = blinking()
    whole, chunked = (convert(Conditioner(FOREHEAD), -eeg, cuts=cuts) for cuts in ((), range(0, len(eeg), 77)))
    np.testing.assert_array_equal(whole.samples, chunked.samples)
    (turn,) = np.flatnonzero(np.isnan(whole.samples[:, 0]))
    assert turn < 27 * RATE
    np.testing.assert_array_equal(whole.samples[turn + 1 :], eeg[turn + 1 :])
    assert [notice.code for notice in chunked.notices] == ["polarity"]


def test_an_inverted_file_is_turned_over_from_its_start():
    eeg = blinking()
    batches = [Batch(-piece, np.zeros(len(piece))) for piece in np.array_split(eeg, 12)]
    out = list(Conditioner(FOREHEAD).convert_file(batches))
    np.testing.assert_array_equal(np.concatenate([batch.samples for batch in out]), eeg)
    assert [notice.code for batch in out for notice in batch.notices] == ["polarity"]


@pytest.mark.parametrize(
    "eeg",
    [
        pytest.param(blinking(), id="upright"),
        pytest.param(blinking(signs=(-1,) * 6), id="too few"),
        pytest.param(blinking(signs=(-1, -1, 1) * 5), id="both ways"),
        pytest.param(blinking(heights=(-150, 0, 0, 0)), id="one electrode pops"),
        pytest.param(blinking(lambda t: -1.0 * (np.abs(t) < 0.5)), id="looking down"),
        pytest.param(blinking(heights=(-150,) * 4), id="the reference moves"),
    ],
)
def test_polarity_stays_unless_blinks_leave_no_doubt(eeg):
    out = convert(Conditioner(FOREHEAD), eeg)
    np.testing.assert_array_equal(out.samples, eeg)
    assert not out.notices


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_polarity_that_is_set_is_believed(polarity):
    eeg = -blinking()
    np.testing.assert_array_equal(convert(Conditioner(FOREHEAD, Rig(polarity=polarity)), eeg).samples, polarity * eeg)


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
    steps=st.lists(
        st.tuples(st.sampled_from([0, -1, 1, 30, 31, 287, -99, 7.5, np.nan]), st.sampled_from([1, 2, 3, 90]))
    ),
    cuts=st.lists(st.integers(0, 500)),
    hold=st.none() | st.integers(1, 4),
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
        (layout("Cz", unit="counts"), "`scale`"),
        (layout("Cz", rate=0), "no regular rate"),
    ],
)
def test_what_cannot_be_decoded_is_refused_but_can_be_inspected(source, cause):
    with pytest.raises(InputError, match=cause):
        Conditioner(source)
    assert len(Conditioner(source, check=False).kinds) == len(source.channels)
