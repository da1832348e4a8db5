"""Headless clients for the rooms platform: SignalR, the rooms API and its games."""
