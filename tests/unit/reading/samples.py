"""Fictitious sample files in each format, and helpers that write and read them."""

from pathlib import Path

import numpy as np
from netCDF4 import Dataset

from tctoolkit import read_tracks

CASES = Path(__file__).with_name("cases")
HURDAT2, B_DECK, TABLE, IBTRACS = (
    (CASES / name).read_text()
    for name in ("hurdat2_clean.txt", "bdeck_radii.dat", "table_clean.csv", "ibtracs_few_columns.csv")
)

A_DECK = """\
AL, 41, 2001091312, 01, CARQ,  -6, 215N,  755W,  30,    0, TD,  34, AAA,    0,    0,    0,    0,
AL, 41, 2001091312, 01, CARQ,   0, 221N,  764W,  35, 1004, TS,  34, NEQ,   60,   50,   30,   40,
AL, 41, 2001091312, 03, OFCL,  12, 233N,  782W,  50,    0, TS,  34, NEQ,   60,   50,   30,   40,
AL, 41, 2001091312, 03, OFCL,  12, 233N,  782W,  50,    0, TS,  50, NEQ,   20,   20,   10,   10,
AL, 41, 2001091312, 03, IVCN,  12,   0N,    0W,  55,    0,   ,   0,    ,    0,    0,    0,    0,
AL, 41, 2001091318, 01, CARQ,  -6, 225N,  760W,  45,    0, TS,  34, AAA,    0,    0,    0,    0,
AL, 41, 2001091318, 01, CARQ,   0, 227N,  773W,  50,  996, TS,  34, AAA,   60,    0,    0,    0,
"""

BOM = """\
An invented notice
Generated on: 2001-01-01

NAME,DISTURBANCE_ID,TM,TYPE,LAT,LON,CENTRAL_PRES,ENV_PRES,MN_RADIUS_MAX_WIND,WIND_SPD_PER,MAX_WIND_SPD,COMMENT
Testd ,AU200001_41U,2000-12-31 18:00,T, -15.2, 178.4, 990, 1008, 37, 10, 27.9,a comment, that\r breaks "here
Testd ,AU200001_41U,2001-01-01 00:00,T, -15.6, 179.3, 978, , , , 37.2,
Testd ,AU200001_41U,2001-01-01 06:00,T, -16, 180.2, , , , 1, 36,
unnamed ,AU200001_42U,2001-02-01 23:00,L, -12, 120, 1002, , , , ,
"""

STORM = """\
0.0, 6.0, 0.0, 0.0, 0.0, 11.7, 245.1, 999.7, 22.0, 37.0, 0.0, 0.0, 738.3
0.0, 6.0, 0.0, 1.0, 0.0, 11.8, 244.9, 998.4, 44.0, 36.6, 0.0, 0.0, 727.1
0.0, 7.0, 1.0, 0.0, 0.0, 14.0, 250.0, 990.0, 30.0, 40.0, 0.0, 0.0, 500.0
2.0, 8.0, 0.0, 0.0, 0.0, 15.0, 240.0, 995.0, 25.0, 45.0, 0.0, 0.0, 900.0
"""


def read_content(directory, text, name="input.txt", *, storm=None, **settings):
    """Write `text` to a file and read its tracks. Settings are given by plugin, as keywords."""
    (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_tracks(directory / name, storm=storm, settings=settings)


def format_times(tracks):
    return np.datetime_as_string(tracks.time, "m").tolist()


def write_netcdf(path, dimensions, **variables):
    """Each variable is (dimensions, values) or (dimensions, values, attributes). -9999 is the fill value."""
    with Dataset(path, "w") as file:
        for name, size in dimensions.items():
            file.createDimension(name, size)
        for name, (dimension_names, values, *attributes) in variables.items():
            values, dimension_names = np.asarray(values), dimension_names.split()
            if values.dtype.kind == "U":
                values = values.astype("S")[..., None].view("S1")
                dimension_names.append(file.createDimension(f"{name}_length", values.shape[-1]).name)
            fill = None if values.dtype.kind == "S" else -9999
            variable = file.createVariable(name, values.dtype, dimension_names, fill_value=fill)
            variable.setncatts(*attributes or [{}])
            variable[...] = values
    return path


def write_ibtracs(path):
    """A main track across 180° with an interpolated row and padding, and a spur."""
    padded, fill = "storm date_time", -9999
    return write_netcdf(
        path,
        {"storm": 2, "date_time": 4, "quadrant": 4},
        sid=("storm", ["2004001S15178", "2004002S15178"], {"cf_role": "trajectory_id"}),
        name=("storm", ["TESTC:OTHER", "NOT_NAMED"]),
        season=("storm", [2004, 2004]),
        track_type=("storm", ["main", "spur-merge"]),
        time=(
            padded,
            [[53005.0000000005, 53005.125, 53005.25, fill]] * 2,
            {"units": "days since 1858-11-17"},
        ),
        lat=(padded, np.float32([[-15.2, -15.4, -15.6, fill]] * 2)),
        lon=(padded, np.float32([[179.4, 179.9, 180.3, fill]] * 2)),
        basin=(padded, [["SP", "SP", "SP", ""]] * 2),
        iflag=(padded, [["O______O______", "P______P______", "_______O______", ""]] * 2),
        usa_wind=(padded, [[50, 55, fill, fill]] * 2),
        nadi_wind=(padded, [[45, 50, 60, fill]] * 2),
        usa_r34=(f"{padded} quadrant", np.broadcast_to([100, 50, 0, fill], (2, 4, 4))),
    )
