"""Files in the layout of the GOES-R Product Definition and Users' Guide (PUG), volume 3."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

from tctoolkit import TctError
from tctoolkit.testing import check_plugin
from tests.unit.scene.helpers import open_scene_at

# The navigation example of the PUG.
PUG_SCAN_ANGLES = {"x": -0.024052, "y": 0.095340}
PUG_POSITION = (33.846162, -84.690932)
BAND_13_PLANCK = {"planck_fk1": 10803.3, "planck_fk2": 1392.74, "planck_bc1": 0.0755, "planck_bc2": 0.99975}
TIME = np.datetime64("2017-09-07T12:05:00")
SIZE_PX = 201


def compute_radiance(kelvin):
    """Planck's law from its physical constants, in mW/(m² sr cm⁻¹), at the 968 cm⁻¹ of band 13."""
    return 1.191042e-5 * 968.0**3 / np.expm1(1.4387769 * 968.0 / kelvin)


def write_abi(directory, band=13, flag=0, time=TIME):
    """Write a cone with 200 K at `PUG_POSITION`. `flag` marks a square around it in DQF."""
    path = directory / f"OR_ABI-L1b-RadM1-M3C{band:02}_G16_{time.item():%H%M}.nc"
    offsets = np.arange(SIZE_PX) - SIZE_PX // 2
    with netCDF4.Dataset(path, "w") as dataset:

        def add_variable(name, dtype, dims, values, fill_value=None, **attributes):
            variable = dataset.createVariable(name, dtype, dims, fill_value=fill_value)
            variable.set_auto_maskandscale(False)
            variable.setncatts(attributes)
            variable[...] = values

        dataset.createDimension("band", 1)
        for name, step in (("y", -5.6e-5), ("x", 5.6e-5)):
            dataset.createDimension(name, SIZE_PX)
            packing = {"scale_factor": np.float32(step), "add_offset": np.float32(PUG_SCAN_ANGLES[name])}
            standard_name = f"projection_{name}_coordinate"
            add_variable(name, "i2", (name,), offsets, units="rad", standard_name=standard_name, **packing)
        seconds = (time - np.datetime64("2000-01-01T12:00")) / np.timedelta64(1, "s") + 0.4
        add_variable("t", "f8", (), seconds, units="seconds since 2000-01-01 12:00:00", standard_name="time")
        add_variable("band_id", "i1", ("band",), band)
        add_variable("band_wavelength", "f4", ("band",), 10.33)
        for name, value in BAND_13_PLANCK.items():
            add_variable(name, "f4", (), value, np.float32(-999))
        add_variable(
            "goes_imager_projection",
            "i4",
            (),
            0,
            grid_mapping_name="geostationary",
            perspective_point_height=35786023.0,
            semi_major_axis=6378137.0,
            semi_minor_axis=6356752.31414,
            latitude_of_projection_origin=0.0,
            longitude_of_projection_origin=-75.0,
            sweep_angle_axis="x",
        )
        shared = {"coordinates": "band_id band_wavelength t y x", "grid_mapping": "goes_imager_projection"}
        radiance = compute_radiance(200 + 0.6 * np.hypot(offsets[:, None], offsets))
        add_variable(
            "Rad",
            "i2",
            ("y", "x"),
            np.round((radiance + 1.6443) / 0.04572892),
            4095,
            _Unsigned="true",
            scale_factor=np.float32(0.04572892),
            add_offset=np.float32(-1.6443),
            units="mW m-2 sr-1 (cm-1)-1",
            standard_name="toa_outgoing_radiance_per_unit_wavenumber",
            **shared,
        )
        flags = flag * np.outer(abs(offsets) < 20, abs(offsets) < 20)
        add_variable(
            "DQF", "i1", ("y", "x"), flags, -1, _Unsigned="true", standard_name="status_flag", **shared
        )
    return path


def sample_kelvin(*sources, time=TIME, **options):
    scene = open_scene_at(PUG_POSITION, *sources, start=TIME, **options)
    assert scene.image_units == "K"
    return -scene.sample(time, *PUG_POSITION, size_px=41, km_per_px=1).values[0, 0]


def test_abi_matches_pug_navigation_and_planck_law(tmp_path):
    kelvin = sample_kelvin(write_abi(tmp_path))
    assert np.unravel_index(kelvin.argmin(), kelvin.shape) == (20, 20)
    assert kelvin[20, 20] == pytest.approx(200, abs=0.1)


@pytest.mark.parametrize(("flag", "is_masked"), [(1, False), (2, True), (3, True), (4, False)])
def test_abi_masks_pixels_by_quality_flag(tmp_path, flag, is_masked):
    assert np.isnan(sample_kelvin(write_abi(tmp_path, flag=flag))[20, 20]) == is_masked


def test_abi_skips_bands_that_depend_on_sunlight(tmp_path):
    paths = [write_abi(tmp_path, band, flag=0 if band == 13 else 3) for band in (2, 7, 13)]
    assert np.isfinite(sample_kelvin(tmp_path)).all()
    with pytest.raises(TctError, match="band 2 depends on sunlight"):
        sample_kelvin(paths[0])
    assert np.isnan(sample_kelvin(tmp_path, settings={"abi": {"band": 7}})[20, 20])


def test_abi_reads_concatenated_dataset(tmp_path):
    times = [TIME, TIME + np.timedelta64(3, "h")]
    frames = [xr.load_dataset(write_abi(tmp_path, time=time)) for time in times]
    kelvin = sample_kelvin(xr.concat(frames, "t", data_vars="all"), time=times[1])
    assert kelvin[20, 20] == pytest.approx(200, abs=0.1)


def test_abi_rejects_missing_planck_coefficient(tmp_path):
    with pytest.raises(TctError, match="needs planck_fk1"):
        sample_kelvin(xr.load_dataset(write_abi(tmp_path)).drop_vars("planck_bc2"))


def test_abi_passes_conformance_check(tmp_path):
    check_plugin("scene-source", "abi", sample=write_abi(tmp_path))
