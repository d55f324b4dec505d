"""From a frame to what the networks see in it. Nothing here knows a person or a screen."""
