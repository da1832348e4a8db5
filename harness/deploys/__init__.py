"""Restarting and freezing the server on purpose: the `kinds`, how to `choose` a driver, and `perform`.

Import from the modules. Nothing is gathered here, so that naming a kind loads no driver.
"""
