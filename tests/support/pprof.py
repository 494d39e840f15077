"""Builds pprof profiles. Field numbers are from profile.proto in github.com/google/pprof."""

from .protobuf import field, message, packed

ValueType = message(type=1, unit=2)
Sample = message(location_id=1, value=2, label=3)
Label = message(key=1, str=2, num=3, num_unit=4)
Mapping = message(id=1, memory_start=2, memory_limit=3, file_offset=4, filename=5, build_id=6)
Location = message(id=1, mapping_id=2, address=3, line=4)
Line = message(function_id=1, line=2)
Function = message(id=1, name=2, system_name=3, filename=4, start_line=5)


class Profile:
    """Collects a profile's parts; bytes(profile) is the file, with the string table last."""

    def __init__(self, *sample_types):
        self.strings = {"": 0}
        self.parts = []
        self.last_id = 0
        for kind, unit in sample_types or [("samples", "count")]:
            self.add(1, ValueType(type=self.string(kind), unit=self.string(unit)))

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, number, value):
        self.parts.append(field(number, value))

    def _add_with_id(self, number, encode, **values):
        self.last_id += 1
        self.add(number, encode(id=self.last_id, **values))
        return self.last_id

    def mapping(self, name, start=0, end=0, offset=0, build_id=""):
        return self._add_with_id(
            3,
            Mapping,
            memory_start=start,
            memory_limit=end,
            file_offset=offset,
            filename=self.string(name),
            build_id=self.string(build_id),
        )

    def function(self, name, file="", system_name=""):
        return self._add_with_id(
            5,
            Function,
            name=self.string(name),
            system_name=self.string(system_name),
            filename=self.string(file),
        )

    def location(self, *lines, mapping=None, address=None):
        """Each line is (function id, line number), innermost first."""
        encoded = [Line(function_id=function, line=line) for function, line in lines]
        return self._add_with_id(4, Location, mapping_id=mapping, address=address, line=encoded)

    def label(self, key, value, unit=""):
        if isinstance(value, int):
            return Label(key=self.string(key), num=value, num_unit=self.string(unit))
        return Label(key=self.string(key), str=self.string(value))

    def sample(self, locations, values, labels=(), pack=True):
        """Locations are leaf first; each label is (key, value) or (key, number, unit)."""
        encode = packed if pack else list
        encoded = [self.label(*label) for label in labels]
        self.add(2, Sample(location_id=encode(locations), value=encode(values), label=encoded))

    def __bytes__(self):
        return b"".join(self.parts) + field(6, list(self.strings))
