"""Knowledge tracing: which items the participant knows, and forecasts of what they will retain."""
