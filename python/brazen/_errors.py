"""An exception for each of the library's statuses."""


class Error(Exception):
    """The base of Brazen's own exceptions."""


class InvalidError(Error, ValueError):
    """The request breaks a rule. Nothing was run."""


class UnsupportedError(Error, NotImplementedError):
    """The request is valid, but nothing implements it on this device."""


class UnavailableError(Error, RuntimeError):
    """A driver, compiler or device is missing."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out on the host or the device."""


class DeviceError(Error, RuntimeError):
    """A driver or compiler failed."""


def error_of(status: int) -> type[Error]:
    return (InvalidError, UnsupportedError, UnavailableError, OutOfMemoryError, DeviceError)[
        status - 1
    ]
