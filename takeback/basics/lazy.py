"""`functools.cached_property`, without the 3 ms that its import would cost each hook."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        def __init__(self, make):
            self._make = make

        def __get__(self, instance, _owner):
            value = vars(instance)[self._make.__name__] = self._make(instance)
            return value
