"""Frozen records. mypy checks them as dataclasses, whose import would cost each hook 10 ms."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import replace as replace
    from typing import Any, dataclass_transform

    @dataclass_transform(frozen_default=True)
    class Record:
        FIELDS: tuple[str, ...]

else:

    class Record:
        FIELDS = ()

        def __init_subclass__(cls):
            cls.FIELDS = (*cls.FIELDS, *cls.__annotations__)
            cls._known = frozenset(cls.FIELDS)
            cls._required = {name for name in cls.FIELDS if not hasattr(cls, name)}

        def __init__(self, *values, **named):
            given = self.__dict__
            given.update(zip(self.FIELDS, values), **named)  # noqa: B905
            is_sound = len(given) == len(values) + len(named) and self._known.issuperset(named)
            if not is_sound or (len(values) < len(self._required) and not self._required <= given.keys()):
                raise TypeError(f"{type(self).__name__} takes {self.FIELDS}, not {values} and {tuple(named)}")

        def __setattr__(self, name, value):
            raise AttributeError(f"{type(self).__name__} is frozen: use replace()")

        def __eq__(self, other):
            return self is other or (type(self) is type(other) and fields_of(self) == fields_of(other))

        def __hash__(self):
            return hash(tuple(fields_of(self).values()))

        def __repr__(self):
            return f"{type(self).__name__}({vars(self)})"

    def replace(record, /, **changes):
        if not changes.keys() <= record._known:
            raise TypeError(f"{type(record).__name__} takes {record.FIELDS}, not {tuple(changes)}")
        new = object.__new__(type(record))
        new.__dict__.update(record.__dict__, **changes)
        return new


def fields_of(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.FIELDS}
