"""The server under test: its `address`, the `guard` on it, a first `probe`, and the `embedded` stand-in.

Import from the modules. Nothing is gathered here, so that reading an address loads no network code.
"""
