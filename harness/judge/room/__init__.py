"""A model of rooms and the lobby, and the search for an order of events in which it explains what was seen.

The model is pure: `state` holds its values, and `rest`, `reads`, `hub` and `timers` are its steps. `model`
turns observations into the `log`, `search` orders the log's calls and the server's timers, and `blame` says
what no order explains.
"""
