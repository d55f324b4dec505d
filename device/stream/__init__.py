"""From samples to the messages that clients and recordings get."""
