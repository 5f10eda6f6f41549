"""From an epoch of EEG to estimates of valence and magnitude.

`decoder.Decoder` is the way in. It cleans an epoch (`artifacts`), has a decoding method score it (`methods`), takes
the papers' measures (`measures`, `positivity`), and turns the scores into a probability and a size (`scaling`).
After a trial is published, it checks the scores against the reward (`performance`, by the test in `chance`), looks for
confounds and for a change in the mean response (`validity`), and may learn from the trial (`training`,
`recalibration`). `model_file` saves and loads all that a decoder knows.

The other modules serve several of these: `epoch` defines the input, `montage` the cap's geometry, `eyes` blinks,
`window_logistic` the paper's filters, and `fingerprints` recognises EEG that comes twice.
"""
