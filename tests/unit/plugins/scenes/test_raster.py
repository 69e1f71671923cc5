import gzip

import numpy as np
import pyproj
import pytest
import rasterio
import xarray as xr
from PIL import Image

from tctoolkit import TctError
from tctoolkit.geo import wrap_lon
from tctoolkit.scene import compute_window_coordinates
from tests.unit.scene.helpers import (
    START_TIME,
    TIME_STEP,
    assert_shows_cone,
    compute_cone_k,
    create_cone_frames,
    open_scene_at,
)

CENTER = (20, -70)
GOES_EAST = "+proj=geos +h=35786023 +lon_0=-75 +sweep=x +ellps=GRS80"


def create_projected_cone(crs, step):
    """Return a north-up cone in kelvin, and the x and y coordinates of its cells in `crs`."""
    transformer = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    center_x, center_y = transformer.transform(*CENTER[::-1])
    x, y = center_x + step * np.arange(-80, 80), center_y - step * np.arange(-80, 80)
    lon, lat = transformer.transform(*np.meshgrid(x, y), direction="INVERSE")
    return compute_cone_k(lat, lon, CENTER), x, y


def write_tiff(path, crs="EPSG:4326", step=0.1, offset_k=(0,), descriptions=None, **tags):
    kelvin, x, y = create_projected_cone(crs, step)
    transform = rasterio.Affine(step, 0, x[0] - step / 2, 0, -step, y[0] + step / 2)
    with rasterio.open(path, "w", "GTiff", 160, 160, len(offset_k), crs, transform, "float32") as tiff:
        tiff.write(np.add.outer(offset_k, kelvin))
        tiff.update_tags(**tags)
        tiff.descriptions = descriptions or tiff.descriptions
    return path


@pytest.mark.parametrize(
    ("crs", "step"), [("EPSG:4326", 0.1), ("EPSG:3857", 9e3), ("EPSG:32619", 9e3), (GOES_EAST, 9e3)]
)
def test_raster_reads_geotiff_in_any_projection(tmp_path, crs, step):
    assert_shows_cone(open_scene_at(CENTER, write_tiff(tmp_path / "ir_2001090100.tif", crs, step)), CENTER)


def test_raster_reads_goes_scan_angles(tmp_path):
    kelvin, x, y = create_projected_cone(GOES_EAST, 9e3)
    axes = {name: (name, values / 35786023, {"units": "rad"}) for name, values in {"x": x, "y": y}.items()}
    image = (("y", "x"), kelvin, {"units": "K", "grid_mapping": "goes_imager_projection"})
    projection = ((), 0, pyproj.CRS(GOES_EAST).to_cf())
    variables = {"CMI": image, "DQF": (("y", "x"), 0 * kelvin), "goes_imager_projection": projection}
    xr.Dataset(variables, axes | {"t": START_TIME}).to_netcdf(tmp_path / "abi.nc")
    assert_shows_cone(open_scene_at(CENTER, tmp_path), CENTER)


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("wv_20010901_0300.tif", {}),
        ("2001-09-01T03-00-00Z.tiff", {}),
        ("goes8.2001.09.01.03.tif", {}),
        ("OR_ABI-L2-CMIPF_G16_s20012440300207_e20012440309515.tif", {}),
        ("goes08.2001.244.030000.BAND_03.tif", {}),
        ("2001090103_4km_east.tif", {}),
        ("20010901030000000.tif", {}),
        ("a.tif", {"TIFFTAG_DATETIME": "2001:09:01 03:00:00"}),
        ("a.tif", {"time": "2001-09-01T12:00:00+09:00"}),
        ("200109010300.tif", {"TIFFTAG_DATETIME": "2024:01:01 10:00:00"}),
    ],
)
def test_raster_parses_time_from_tags_and_names(tmp_path, name, tags):
    assert list(open_scene_at(CENTER, write_tiff(tmp_path / name, **tags)).times) == [START_TIME + TIME_STEP]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("H8_20010901_13_0300.tif", "H8_%Y%m%d_13_%H%M.tif"),
        ("20010901_04km_0300.tif", "%Y%m%d_04km_%H%M.tif"),
        ("ir01090103.tif", "ir%y%m%d%H.tif"),
        ("200109011200+0900.tif", "%Y%m%d%H%M%z.tif"),
    ],
)
def test_raster_requires_pattern_for_ambiguous_name(tmp_path, name, pattern):
    with pytest.raises(TctError, match=r"raster\.name_pattern"):
        open_scene_at(CENTER, write_tiff(tmp_path / name))
    assert (
        open_scene_at(CENTER, tmp_path, settings={"raster": {"name_pattern": pattern}}).times
        == START_TIME + TIME_STEP
    )


@pytest.mark.parametrize(
    "modify_dataset",
    [
        lambda frames: frames.rename(lat="y", lon="x"),
        lambda frames: frames.rename(image="z"),
        lambda frames: frames.rename(image="tbb").assign(height=frames.image, u=frames.image, v=frames.image),
        lambda frames: frames.isel(time=[1, 0, 0]),
        lambda frames: frames.convert_calendar("noleap"),
        lambda frames: frames.assign_coords(time=frames.time.values.astype(str)),
        lambda frames: frames.assign_coords(time=[2001090100, 2001090103]),
        lambda frames: frames.rename(time="n").drop_vars("n").assign(taken=("n", frames.time.values)),
        lambda frames: frames.assign(age=("time", [1, 2], {"units": "seconds since launch"})),
        lambda frames: frames.isel(time=0).reset_coords("time").rename(time="start_time"),
        lambda frames: frames.isel(time=0).assign_coords(scanned=("lat", START_TIME + np.arange(160))),
    ],
)
def test_raster_reads_netcdf_variants(tmp_path, modify_dataset):
    modify_dataset(create_cone_frames(CENTER)).to_netcdf(tmp_path / "a.nc")
    scene = open_scene_at(CENTER, tmp_path)
    assert scene.channels == ("image",)
    assert_shows_cone(scene, CENTER)


@pytest.mark.parametrize(
    ("fill_value", "units"), [(0, "degrees K"), (-999, "K"), (-9999, ""), (9.96921e36, "")]
)
def test_raster_masks_undeclared_fill_values(fill_value, units):
    frames = create_cone_frames(CENTER)
    expected = open_scene_at(CENTER, frames).sample(START_TIME, *CENTER).values
    frames.image[:, ::5, ::4], frames.image.attrs["units"] = fill_value, units
    np.testing.assert_allclose(
        open_scene_at(CENTER, frames).sample(START_TIME, *CENTER).values, expected, atol=1.2
    )


def write_8bit_image(path, encode_bands, colormap=None, rotation_deg=0, **options):
    """Write the cone as gray levels, which `encode_bands` converts to the bands of the file."""
    affine = rasterio.Affine
    transform = affine.translation(*CENTER[::-1]) @ affine.rotation(rotation_deg) @ affine.scale(0.1, -0.1)
    transform @= affine.translation(-70, -90)
    lon, lat = transform @ tuple(np.indices((160, 160))[::-1] + 0.5)
    band_values = np.array(encode_bands(np.round(455 - compute_cone_k(lat, lon, CENTER))), np.uint8)
    with rasterio.open(
        path, "w", "GTiff", 160, 160, len(band_values), "EPSG:4326", transform, "uint8", **options
    ) as tiff:
        tiff.write(band_values)
        if colormap:
            tiff.write_colormap(1, colormap)
    return path


@pytest.mark.parametrize(
    ("encode_bands", "options"),
    [
        (lambda gray: [gray], {"rotation_deg": 25}),
        (lambda gray: [gray, gray, gray, 0 * gray + 255], {}),
        (lambda gray: [255 - gray], {"photometric": "miniswhite"}),
        (lambda gray: [gray * 7 % 256], {"colormap": {gray * 7 % 256: (gray,) * 3 for gray in range(256)}}),
    ],
)
def test_raster_reads_8bit_encodings(tmp_path, encode_bands, options):
    window = open_scene_at(
        CENTER, write_8bit_image(tmp_path / "2001090100.tif", encode_bands, **options)
    ).sample(START_TIME, *CENTER)
    expected = -compute_cone_k(*compute_window_coordinates(*CENTER, 64, 12.5), CENTER)
    assert np.std(window.values[0, 0] - expected) < 0.3


def test_raster_rejects_colour_enhanced_image(tmp_path):
    path = write_8bit_image(tmp_path / "2001090100.tif", lambda gray: [gray * (gray < 240), gray, gray])
    with pytest.raises(TctError, match="colour-enhanced"):
        open_scene_at(CENTER, path).sample(START_TIME, *CENTER)


def test_raster_rejects_compressed_frame_without_copy(tmp_path):
    compressed = gzip.compress(write_tiff(tmp_path / "2001090100.tif").read_bytes())
    (tmp_path / "2001090100.tif.gz").write_bytes(compressed)
    assert len(open_scene_at(CENTER, tmp_path).times) == 1
    (tmp_path / "2001090103.tif.gz").write_bytes(compressed)
    with pytest.raises(TctError, match=r"03\.tif\.gz: decompress it"):
        open_scene_at(CENTER, tmp_path)


def test_raster_reads_dated_bands_as_frames(tmp_path):
    dated = write_tiff(
        tmp_path / "a.tif", offset_k=(0, 5), descriptions=("2001-09-01 00:00", "2001-09-01 03:00")
    )
    assert_shows_cone(open_scene_at(CENTER, dated), CENTER, START_TIME + TIME_STEP, offset_k=5)
    undated = write_tiff(tmp_path / "2001090100.tif", offset_k=(0, 5))
    assert_shows_cone(open_scene_at(CENTER, undated, settings={"raster": {"band": 2}}), CENTER, offset_k=5)
    with pytest.raises(TctError, match=r"raster\.band=N"):
        open_scene_at(CENTER, undated)


@pytest.mark.parametrize(
    ("convert_kelvin", "attributes", "units"),
    [
        (lambda kelvin: kelvin, {}, "K"),
        (lambda kelvin: kelvin - 273.15, {"units": "degC"}, "degC"),
        (lambda kelvin: kelvin - 273.15, {}, "degC"),
        (lambda kelvin: (455 - kelvin).astype(np.uint8), {}, "counts"),
        (lambda kelvin: (330 - kelvin) / 130, {}, "counts"),
        (lambda kelvin: (kelvin - 190).astype(np.uint8), {"cold": "low"}, "counts"),
    ],
)
def test_raster_makes_cold_high_for_any_units(tmp_path, convert_kelvin, attributes, units):
    frames = create_cone_frames(CENTER)
    frames["image"] = convert_kelvin(frames.image).drop_attrs().assign_attrs(attributes)
    frames.rename(image="Band13", lat="Latitude", lon="Longitude", time="date").to_netcdf(tmp_path / "a.nc")
    scene = open_scene_at(CENTER, tmp_path)
    window = scene.sample(START_TIME, *CENTER).values[0, 0]
    assert scene.image_units == units
    assert window[32, 32] > window[0, 0]


def test_raster_rounds_times_to_minute():
    frames = create_cone_frames(CENTER, start=START_TIME - np.timedelta64(40, "us"))
    assert open_scene_at(CENTER, frames).times[0] == START_TIME


@pytest.mark.parametrize(
    ("modify_dataset", "message"),
    [
        (lambda frames: frames.isel(time=0, drop=True), "no UTC time found"),
        (lambda frames: frames.drop_vars("time"), "times are not dates"),
        (lambda frames: frames.drop_vars(["lat", "lon"]), "no latitudes and longitudes"),
        (lambda frames: frames.expand_dims(channel=2), r"2 undated bands.*raster\.band=N"),
        (lambda frames: (frames * 100).drop_attrs(), r"raster\.cold=high or low"),
        (lambda frames: frames.assign(image=frames.image.assign_attrs(units="mW m-2 sr-1")), r"raster\.cold"),
        (lambda frames: frames.isel(lat=[0]), "two or more different values"),
        (
            lambda frames: frames.rename(image="a").assign(b=frames.image),
            r"a, b with the setting raster\.variable",
        ),
    ],
)
def test_raster_error_names_file_and_cause(tmp_path, modify_dataset, message):
    modify_dataset(create_cone_frames(CENTER)).to_netcdf(tmp_path / "invalid.nc")
    with pytest.raises(TctError, match=rf"invalid\.nc: .*{message}"):
        open_scene_at(CENTER, tmp_path)


@pytest.mark.parametrize("byte_count", [0, 300, 50_000])
@pytest.mark.parametrize("name", ["2001090100.nc", "2001090100.tif"])
def test_raster_rejects_truncated_file(tmp_path, name, byte_count):
    path = tmp_path / name
    write_tiff(path) if name.endswith("tif") else create_cone_frames(CENTER).to_netcdf(path)
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(TctError, match=name):
        open_scene_at(CENTER, tmp_path).sample(START_TIME, *CENTER)


def write_world_file_image(
    path, encode_world_file=None, world_suffix=".wld", crs="EPSG:4326", step=0.1, mode="L"
):
    """Write the cone as gray levels with Pillow, and a world file that gives the top left pixel's center."""
    kelvin, x, y = create_projected_cone(crs, step)
    Image.fromarray(np.round(455 - kelvin).astype(np.uint8)).convert(mode).save(path, quality=95)
    terms = "\n".join(map(str, [step, 0, 0, -step, x[0], y[0]]))
    path.with_suffix(world_suffix).write_bytes((encode_world_file or str.encode)(terms))
    return path


def assert_shows_gray_cone(scene):
    assert list(scene.times) == [START_TIME]
    expected = 455 - compute_cone_k(*compute_window_coordinates(*CENTER, 64, 12.5), CENTER)
    # A shift of half a pixel would give 0.4.
    assert np.std(scene.sample(START_TIME, *CENTER).values[0, 0] - expected) < 0.33


@pytest.mark.parametrize(
    ("suffix", "world_suffix", "mode"),
    [
        (".png", ".pgw", "L"),
        (".PNG", ".PGW", "RGBA"),
        (".png", ".pngw", "P"),
        (".jpg", ".jgw", "RGB"),
        (".jpeg", ".jgw", "L"),
        (".gif", ".gfw", "P"),
        (".tif", ".tfw", "L"),
    ],
)
def test_raster_reads_image_with_world_file(tmp_path, suffix, world_suffix, mode):
    write_world_file_image(tmp_path / f"ir_2001090100{suffix}", world_suffix=world_suffix, mode=mode)
    assert_shows_gray_cone(open_scene_at(CENTER, tmp_path))


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.replace(".", ",").encode(),
        lambda text: f"  {text}\n\n".encode(),
    ],
)
def test_raster_reads_world_file_variants(tmp_path, encode):
    assert_shows_gray_cone(open_scene_at(CENTER, write_world_file_image(tmp_path / "2001090100.png", encode)))


def test_raster_needs_prj_file_for_projected_world_file(tmp_path):
    path = write_world_file_image(tmp_path / "2001090100.png", crs="EPSG:3857", step=9e3)
    with pytest.raises(TctError, match=r"not degrees.*2001090100\.prj"):
        open_scene_at(CENTER, path)
    path.with_suffix(".prj").write_text(pyproj.CRS("EPSG:3857").to_wkt("WKT1_ESRI"))
    assert_shows_gray_cone(open_scene_at(CENTER, path))


@pytest.mark.parametrize("text", ["", "1 0 0 -1 5", "a b c d e f", "0 0 0 0 5 5", "nan 0 0 -1 5 5"])
def test_raster_rejects_invalid_world_file(tmp_path, text):
    with pytest.raises(TctError, match=r"2001090100\.wld: "):
        open_scene_at(CENTER, write_world_file_image(tmp_path / "2001090100.png", lambda _: text.encode()))


def test_raster_skips_image_without_world_file_unless_it_is_alone(tmp_path, caplog):
    path = write_world_file_image(tmp_path / "2001090100.png")
    (tmp_path / "legend.png").write_bytes(path.read_bytes())
    assert_shows_gray_cone(open_scene_at(CENTER, tmp_path))
    assert "legend.png" in caplog.text
    with pytest.raises(TctError, match=r"world file \(legend\.pgw\)"):
        open_scene_at(CENTER, tmp_path / "legend.png")


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_raster_rejects_truncated_image(tmp_path, suffix):
    path = write_world_file_image(tmp_path / f"2001090100{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(TctError, match=path.name):
        open_scene_at(CENTER, path).sample(START_TIME, *CENTER)


@pytest.mark.parametrize("is_one_file", [False, True])
def test_raster_follows_storm_centered_grid_across_antimeridian(tmp_path, is_one_file):
    centers = [(-20, -178.5), (-21, -179.8), (-22, 178.9)]
    times = START_TIME + TIME_STEP * np.arange(3)
    frames = [
        create_cone_frames(center, frame_count=1, start=time)
        for center, time in zip(centers, times, strict=True)
    ]
    frames = [frame.assign_coords(lon=wrap_lon(frame.lon)).rename(image="IRWIN") for frame in frames]
    if is_one_file:
        frames = [frame.isel(lat=slice(159), lon=slice(159)).swap_dims(lat="y", lon="x") for frame in frames]
        frames = [xr.concat(frames, "time", coords="different", compat="equals")]
    for index, frame in enumerate(frames):
        frame.to_netcdf(tmp_path / f"{index}.nc")
    scene = open_scene_at(centers[0], tmp_path)
    for center, time in zip(centers, times, strict=True):
        assert_shows_cone(scene, center, time)
