"""`foveal pointer`: a client of the daemon that moves the mouse, clicks and types. See docs/pointer.md."""
