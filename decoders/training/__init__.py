"""What any decoding method learns from, in calibration and during a session.

`trials` holds a calibration's clean trials, and `statistics` the sums over trials. `state` keeps those sums with all
else that is known about a person. `adaptation` adds each live trial to the state, and schedules the refits.
"""
