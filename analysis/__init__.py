"""`foveal analyse`: from a folder of recordings to tables and a group result. It needs the analysis extra."""
