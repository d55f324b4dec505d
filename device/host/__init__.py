"""Facts about the machine that Foveal runs on."""
