"""The bundled plugins. They use the same hook as third-party plugins, and are imported on first use."""

from tctoolkit import RegisterCallback, Role, hookimpl

_BUNDLED_PLUGINS: dict[Role, dict[str, str]] = {
    "track-source": {
        "bundled": "readers.bundled:BundledReader",
        "hurdat2": "readers.hurdat2:Hurdat2Reader",
        "ibtracs": "readers.ibtracs:IbtracsReader",
        "atcf": "readers.atcf:AtcfReader",
        "bom": "readers.bom:BomReader",
        "storm": "readers.storm:StormReader",
        "jma": "readers.jma:JmaReader",
        "cma": "readers.cma:CmaReader",
        "hko": "readers.hko:HkoReader",
        "tcvitals": "readers.tcvitals:TcVitalsReader",
        "ebtrk": "readers.ebtrk:ExtendedBestTrackReader",
        "tempestextremes": "readers.tempestextremes:TempestExtremesReader",
        "chaz": "readers.chaz:ChazReader",
        "mit": "readers.mit:MitReader",
        "forecast-table": "readers.forecast_table:ForecastTableReader",
        "cf": "readers.cf:CfReader",
        "table": "readers.table:TrackTableReader",
    },
    "scene-source": {
        "gridsat": "scenes.gridsat:GridSat",
        "abi": "scenes.abi:Abi",
        "era5": "scenes.era5:Era5",
        "raster": "scenes.raster:Raster",
        "simulated": "scenes.simulated:Simulated",
        "storm-windows": "scenes.storm_windows:StormWindows",
    },
    "cropper": {"storm": "croppers.storm:StormCropper", "motion": "croppers.motion:MotionCropper"},
    "predictor": {
        "gan": "predictors.gan:Gan",
        "stay": "predictors.stay:Stay",
        "linear": "predictors.linear:Linear",
        "kalman": "predictors.kalman:Kalman",
        "cliper": "predictors.cliper:Cliper",
    },
    "detector": {"reddest-closest": "detectors.reddest_closest:ReddestClosest"},
    "storm-detector": {
        "center-network": "predictors.gan.storm_detector:CenterNetworkDetector",
        "closed-contour": "storm_detectors.closed_contour:ClosedContour",
        "cold-cloud": "storm_detectors.cold_cloud:ColdCloud",
        "pressure-minimum": "storm_detectors.pressure_minimum:PressureMinimum",
    },
    "frequency": {
        "arima": "synthesis.arima:Arima",
        "negative-binomial": "synthesis.negative_binomial:NegativeBinomial",
    },
    "seeder": {"kmeans": "synthesis.kmeans:KMeans"},
    "generator": {"autoencoder": "synthesis.autoencoder:Autoencoder"},
    "intensity": {"statistical": "synthesis.statistical:Statistical"},
    "wind-model": {"holland": "wind.holland:Holland", "h08": "wind.h08:H08"},
    "terrain": {"open": "wind._terrain.open_terrain:OpenTerrain", "local": "wind.local_terrain:LocalTerrain"},
    "vulnerability": {
        "hazus": "vulnerability.hazus:Hazus",
        "emanuel": "vulnerability.emanuel:Emanuel",
        "economic": "vulnerability.economic:Economic",
    },
    "writer": {
        "cf": "writers.cf:CfWriter",
        "csv": "writers.csv:CsvWriter",
        "parquet": "writers.parquet:ParquetWriter",
        "xlsx": "writers.xlsx:XlsxWriter",
        "geojson": "writers.geojson:GeoJsonWriter",
        "storm": "writers.storm:StormWriter",
        "climada": "writers.climada:ClimadaWriter",
    },
    "footprint-writer": {"oasis": "writers.oasis:OasisWriter"},
}


@hookimpl
def register_plugins(register: RegisterCallback) -> None:
    """Register each bundled plugin by its import path."""
    for role, plugins in _BUNDLED_PLUGINS.items():
        for name, target in plugins.items():
            register(role, name, f"{__name__}.{target}")
