"""The ways into a system's input, each behind `process.SinkProcess`."""
