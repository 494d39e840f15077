"""Just enough of protobuf's wire format for test inputs, independent of proto/."""

import io


def varint(number):
    number &= (1 << 64) - 1
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def field(number, value):
    """An int is a varint; text and bytes are length-delimited; a list repeats; None is absent."""
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, str):
        value = value.encode()
    return varint(number << 3 | 2) + varint(len(value)) + value


def packed(numbers):
    return b"".join(map(varint, numbers))


def message(**numbers):
    """Returns an encoder of the message whose fields have these names and numbers."""

    def encode(**values):
        return b"".join(field(numbers[name], value) for name, value in values.items())

    return encode


def fields(data):
    """Yields the number and value of each field of a message: an int, or bytes."""
    stream = io.BytesIO(data)

    def read_varint():
        number = shift = 0
        while (byte := stream.read(1)[0]) > 0x7F:
            number |= (byte & 0x7F) << shift
            shift += 7
        return number | byte << shift

    while stream.tell() < len(data):
        number, kind = divmod(read_varint(), 8)
        size = {1: 8, 5: 4}.get(kind) or read_varint()
        yield number, stream.read(size) if kind else size
