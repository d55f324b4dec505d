"""`foveal bench pointer`: a simulated user works the pointer, with the errors of real recordings."""
