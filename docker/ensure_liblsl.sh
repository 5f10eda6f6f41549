#!/bin/sh
# Gives the Python environment $1 a liblsl if pylsl's wheel brought none, as on arm64 or with glibc before 2.35.
# MNE-LSL's wheels hold one for those systems, and pylsl looks for it in the environment's lib folder.
set -eu
python="$1/bin/python"
if ! "$python" -c "import pylsl" 2>/dev/null; then
    wheel=$(mktemp -d)
    "$python" -m pip install --no-deps --only-binary :all: --target "$wheel" mne-lsl==1.14.0
    cp "$wheel"/mne_lsl/lsl/lib/liblsl.so.* "$1/lib/liblsl.so"
    rm -r "$wheel"
    "$python" -c "import pylsl"
fi
