"""netCDF files, with a checksum on those that we write.

HDF5 does not notice damage to its numbers, and can hang on damage to its structure. So a line with the SHA-256 of the
file follows the end that HDF5 records, where other readers do not look. A copy that another program saves has no such
line, and is read as it stands.
"""

import hashlib
import io
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_gallery.data.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

MARK = b"\nbayes-gallery sha256 "


def _checksum_line(content: bytes | memoryview) -> bytes:
    return MARK + f"{hashlib.sha256(content).hexdigest()}\n".encode()


def as_netcdf(tree: xr.DataTree) -> bytes:
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    return content + _checksum_line(content)


def _is_damaged(raw: bytes) -> bool:
    at = 40 if raw[8:9] == b"\0" else 28  # where HDF5's superblock, of version 0 or of 2 and 3, has the end of the file
    recorded, end = int.from_bytes(raw[at : at + 8], "little"), len(raw) - len(_checksum_line(b""))
    is_cut_short = recorded < len(raw) and MARK.startswith(raw[recorded:])
    has_checksum = recorded == end or is_cut_short or MARK in raw[min(recorded, end) :]
    return has_checksum and raw[end:] != _checksum_line(memoryview(raw)[:end])


def read_netcdf(path: Path) -> xr.DataTree:
    import xarray as xr

    if not path.is_file():
        raise InputError(f"cannot read {path}: no such file")
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if _is_damaged(raw):
        raise InputError(f"{path} is damaged: it does not match its checksum")
    try:
        return xr.load_datatree(io.BytesIO(raw), engine="h5netcdf")
    except OSError, ValueError, KeyError, RuntimeError, TypeError, AttributeError:
        raise InputError(f"{path} is not a netCDF file, or is damaged") from None
