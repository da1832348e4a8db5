"""The server side of SignalR. It shares no code with the client, so one misreading cannot hide another."""
