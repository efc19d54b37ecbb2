"""The exception for input that the user can fix."""


class InputError(ValueError):
    """A file, id or setting cannot be used. The message names the cause and the Python parameter."""
