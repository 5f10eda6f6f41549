"""From recordings to a validated model.

`files` finds each person's runs, and `calibrate` does the rest for one person. It cuts and labels the trials
(`gathering`), and hands them to `training`. That cleans them (`screening`, `eye_run`), carries earlier models over
(`priors`), cross-validates (`validation`), fits, and words the warnings (`advice`). `summary`, `figure` and
`scalp_map` show the result. `estimator` offers the same training as a scikit-learn classifier.
"""
