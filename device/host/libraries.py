"""The error of a library that this machine cannot load."""

from ...common.errors import FovealError


class LibraryError(FovealError):
    """`foveal doctor` shows the cause and the fix on lines of their own."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix
