"""The metrics served to Prometheus. No label names a participant or a session."""

from prometheus_client import Counter, Gauge, Histogram

SESSIONS = Gauge("rewp_sessions", "Sessions that are running or paused")
SUBSCRIBERS = Gauge("rewp_subscribers", "Open event websockets")
DROPPED_SUBSCRIBERS = Counter("rewp_dropped_subscribers", "Subscribers dropped because they stopped reading")
SAMPLES = Counter("rewp_samples", "EEG samples received")
TRIALS = Counter("rewp_trials", "Trial events", ["status"])
NOTICES = Counter("rewp_status_events", "Status events", ["code"])
STORAGE_ERRORS = Counter("rewp_storage_errors", "Writes that the disk refused")
JOBS = Counter("rewp_jobs", "Finished background jobs", ["kind", "status"])
LATENCY = Histogram(
    "rewp_decode_seconds",
    "From receiving a trial's last sample to handing its event to the subscribers",
    buckets=(0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.05, 0.25),
)
