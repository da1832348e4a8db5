"""The server under test: a first `probe`, its `metrics`, and the `embedded` stand-in."""
