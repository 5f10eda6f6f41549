import pytest

from rewp.common.errors import InputError
from rewp.schema.rigs import Rig
from rewp.streams.conditioning.rigs import presets, read_rig, recognise, resolve
from rewp.streams.labels import marker_label
from rewp.streams.source import Channel, Layout


def layout(*names, name="", type="EEG"):
    return Layout(250, tuple(Channel(label, "EEG", "microvolts") for label in names), name, type)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("eeg", "Fp1,EEG Fz-Ref,M1,A1,TP9,Oz,Iz,E17,Ch3,EEG 001,EXG Channel 0,T3,POO1,REF,Nz,CB1,H12,PPO1h,I1"),
        ("eog", "HEOG,VEOGu,EOG 061,EOG left,IO1,LO2,HEO,LOC,LHEye"),
        ("trigger", "Status,Trig1,TRIGGER,TRG,STI 014,Marker0,Markers,Marker Channel,HardwareMarker,STETriggerIn"),
        ("trigger", "DeviceTrigger,Event,stim,DIN,triggerStream,DIG DTRIG"),
        ("other", "SaO2 X9,POL DC01,Ergo-Left,SpO2,DC3,Resp oro-nasal"),
        ("photodiode", "Photodiode,photo_sensor,Photo1"),
        ("other", "Right AUX,AUX_1,ACC_X,Accel Channel 0,GyroZ,x_dir,SampleCounter,Secondary Timestamp,Interpolate"),
        ("other", "ECG,EKG1,EMG chin,EX1,EXG8,GSR1,Resp,Temp,Plet,Erg1,Battery Level,MkIdx,Sample Index,CQ.AF3,BIP1"),
    ],
)
def test_a_name_tells_the_kind(kind, names):
    assert {name: resolve(layout(name)).kinds[name] for name in names.split(",")} == dict.fromkeys(
        names.split(","), kind
    )


def test_a_declared_type_or_unit_tells_the_kind():
    channels = [("Fz", "", "uV"), ("Fp1", "eog", "uV"), ("a", "misc", "uV"), ("b", "EEG", "µS"), ("c", "stim", "")]
    rig = resolve(Layout(250, tuple(Channel(*channel) for channel in channels)))
    assert list(rig.kinds.values()) == ["eeg", "eog", "other", "other", "trigger"]


def test_beside_scalp_sites_a_name_that_no_electrode_has_is_no_eeg():
    electrodes = ["EEG Fz-Ref", "Cz", "Fp1-F7", "FCC3h", "LM", "Left mastoid", "CB1", "E17", "EEG Sp 1", "65"]
    rig = resolve(layout(*electrodes, "POL E", "POL $A1", "X3", "Body position", "Leg/L"))
    assert [name for name, kind in rig.kinds.items() if kind == "eeg"] == electrodes
    assert set(resolve(layout("X1", "X2", "Left temple")).kinds.values()) == {"eeg"}


def test_the_lines_of_a_trigger_port_yield_to_their_sum():
    assert resolve(layout("Cz", "STI 001", "STI 002", "STI 014")).triggers == ["STI 014"]


def test_names_are_filled_in_and_made_unique():
    assert resolve(layout("", "Cz", "CZ", "Cz", " ")).channels == ["1", "Cz", "CZ (2)", "Cz (3)", "5"]


def test_a_rig_builds_on_a_preset():
    source = layout("Trig1", "A1", "A32", "EX1", "EX2", name="BioSemi")
    rig = resolve(source, Rig(preset="biosemi32", rename={"ex1": "M1"}, kinds={"EX2": "eog"}, trigger_mask=255))
    assert rig.kinds == {"Trig1": "trigger", "Fp1": "eeg", "Cz": "eeg", "M1": "eeg", "EX2": "eog"}
    assert (rig.trigger_mask, rig.trigger_hold) == (255, 2)


@pytest.mark.parametrize("preset", presets())
def test_resolving_twice_changes_nothing(preset):
    rig = resolve(layout("", "", "A1", "Markers", "MkIdx"), preset)
    assert resolve(layout(*rig.channels), rig) == rig


def test_a_preset_is_not_forced_on_a_stream_that_names_its_own_channels():
    assert recognise(layout(*[""] * 8, name="UN-2019_EEG")) == "unicorn"
    assert recognise(layout(*"abcdefgh", name="UN-2019_EEG")) is None
    assert resolve(layout(*[""] * 8, name="UN-2019_EEG"), "generic").channels[0] == "1"


@pytest.mark.parametrize(
    ("rig", "cause"),
    [
        ("unicron", "no rig preset.*unicorn"),
        (Rig(channels=["Fz"]), "names 1 channels, but the source has 2"),
        (Rig(kinds={"Pz": "eog"}), 'no channel "Pz".*Fz, Cz'),
        (Rig(rename={"Pz": "Oz"}), 'no channel "Pz"'),
        (Rig(triggers=["Status"]), 'no channel "Status"'),
    ],
)
def test_a_rig_that_does_not_fit_is_refused(rig, cause):
    with pytest.raises(InputError, match=cause):
        resolve(layout("Fz", "Cz"), rig)


def test_a_rig_file_reads_as_windows_saves_it(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_bytes('\ufeffpreset = "eego"\r\nunit = "µV"\r\n[rename]\r\n1 = "Fz"\r\n'.encode())
    assert read_rig(str(path)) == Rig(preset="eego", unit="uV", rename={"1": "Fz"})
    assert read_rig("Unicorn") == "Unicorn"


def test_a_rig_file_reads_as_people_type_it(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_bytes(
        '[Rig]\rUnit\u00a0= “Millivolts”\rclock = "Unix"\rpolarity = "-1"\rkinds = { EX1 = "EOG" }'.encode()
    )
    assert read_rig(str(path)) == Rig(unit="mV", clock="unix", polarity=-1, kinds={"EX1": "eog"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("unti = 'V'", "unti"), ("unit = V", "TOML"), ("unit = 'kV'", "unit"), ("\n", "sets nothing"), (None, "neither")],
)
def test_a_bad_rig_file_is_refused(tmp_path, text, cause):
    path = tmp_path / "rig.toml"
    if text:
        path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_rig(str(path))


@pytest.mark.parametrize(
    ("values", "names", "label"),
    [
        ([31.0], [], "31"),
        ([1.5], [], "1.5"),
        ([b"caf\xe9"], [], "caf\ufffd"),
        ([31, 0, 0], [], "31"),
        ([1.7e9, 31.0, 1.7e9], [], "31"),
        ([4.0, 31.0, 5.0], ["MarkerTime", "MarkerValue", "CurrentTime"], "31"),
        (["feedback", "win"], [], "feedback/win"),
        (["feedback", "0", ""], [], "feedback/0"),
    ],
)
def test_a_marker_sample_has_one_label(values, names, label):
    assert marker_label(values, names) == label
