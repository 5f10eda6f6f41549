"""Run every benchmark, or those named, one after the other. All of them take some hours and want a quiet machine."""

import subprocess
import sys
from pathlib import Path

from live import SHARED

HERE = Path(__file__).parent
AGAINST_PEERS = {
    "planted": [SHARED / "score.py", SHARED / "data" / "planted", *(f"--train-runs={runs}" for runs in (1, 2, 6))],
    **{name: [SHARED / "score.py", SHARED / "data" / name] for name in ("bandit-7ch", "bandit-2ch", "muse-oddball")},
    "latency": [SHARED / "latency.py", "wire", "plain", "mne_lsl", "ezmsg", "rewp"],
    "latency_256": [SHARED / "latency.py", "--channels", "256", "--rate", "2000", "ezmsg", "rewp"],
}
OWN = {path.stem: [path] for path in sorted(HERE.rglob("*.py")) if "__main__" in path.read_text(encoding="utf-8")}

if __name__ == "__main__":
    benchmarks, failed = AGAINST_PEERS | {name: OWN[name] for name in OWN if name != "run_all"}, []
    if unknown := set(sys.argv[1:]) - set(benchmarks):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(benchmarks)}.")
    for name in sys.argv[1:] or benchmarks:
        print(f"\n## {name}\n", flush=True)
        if not benchmarks[name][0].exists():
            print("Skipped: it needs ../shared, which is absent.")
        elif subprocess.run([sys.executable, *benchmarks[name]]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
