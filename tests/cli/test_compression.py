"""A compressed file gives all of its rows, or an error."""

import bz2
import gzip
import lzma
from functools import partial

import pytest

FIRST, SECOND = b"x,y\n0,a\n1,b\n", b"2,a\n3,b\n"


def zstd_frame(content):
    """One raw block, as in RFC 8878: the magic number, a frame header and a block header."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(content) << 3 | 1).to_bytes(3, "little") + content


FORMATS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd_frame}


@pytest.mark.parametrize("name", FORMATS)
def test_every_member_is_read(mercer, name):
    members = b"".join(map(FORMATS[name], [FIRST, b"", SECOND]))
    padding = bytes(0 if name == "zstd" else 70000)
    assert mercer.fit(mercer.write("data", members + padding))["rows"] == 4


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_else_may_follow_a_member(mercer, name):
    first, second = map(FORMATS[name], [FIRST, SECOND])
    mercer.fit(mercer.write("data", first))
    for rest in b"?" + second[1:], SECOND, second[:1], second[:-1], bytes(70000) + SECOND:
        data = mercer.write("data", first + rest)
        assert "damaged or cut short" in mercer.error("fit", data, "-o", "other")
        assert "damaged or cut short" in mercer.error("predict", "model", data, "-o", "out")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_file_cut_short_is_refused(mercer, compress):
    packed = compress("".join(f"{i % 2} 1:{i}\n" for i in range(50000)).encode())
    data = mercer.write("cut", packed[: len(packed) * 3 // 4])
    assert "cut short" in mercer.error("fit", data, "-o", "model")


@pytest.mark.parametrize(
    "compress", [partial(gzip.compress, compresslevel=0), bz2.compress, lzma.compress]
)
def test_a_changed_bit_in_a_compressed_file_is_refused(mercer, compress):
    packed = bytearray(compress("".join(f"{i % 2} 1:{i}00000\n" for i in range(500)).encode()))
    packed[packed.find(b"0000\n") if b"0000\n" in packed else len(packed) // 2] ^= 1
    assert "damaged" in mercer.error("fit", mercer.write("changed", packed), "-o", "model")
