"""The tracking paper's Australian experiment: train on its 14 storms, and test on those of 2015 to 2020.

    python examples/australia.py --out australia [--labels my_tracks.csv] [--config examples/gan_paper.toml]

By default it downloads GridSat-B1 (about 4 GB a storm) and orders ERA5 with your key. The paper's remnant
tracks are not bundled. For scores on remnants, pass tracks that continue past the best track, with
a track_type column that says "best" or "extended"; their seasons up to 2014 then replace the training storms.
"""

import argparse
from pathlib import Path

import numpy as np

import tctoolkit as tct
from tctoolkit.geo.regions import find_region
from tctoolkit.settings import read_settings

# The paper's other two, Wylva and an unnamed low of 2014, are not among the bundled tracks.
TRAINING_STORMS = {
    "1996346S09129": "Nicholas",
    "1996365S15137": "Rachel",
    "1997053S12142": "Ita",
    "1998336S13120": "Billy",
    "1999343S11123": "John",
    "2000105S09127": "Rosita",
    "2004056S18125": "Monty",
    "2007062S14119": "Jacob",
    "2010358S13152": "Tasha",
    "2011028S13180": "Yasi",
    "2012009S12118": "Heidi",
    "2013052S13126": "Rusty",
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--out", type=Path, default=Path("australia"))
parser.add_argument("--imagery", default="gridsat", help="an archive, a directory, or simulated")
parser.add_argument("--reanalysis", default="era5", help="an archive, a directory, or simulated")
parser.add_argument("--labels", help="your own best and extended tracks")
parser.add_argument("--config", help="a TOML file of settings")
parser.add_argument("--cropper", default="storm", help="the paper's is motion")
parser.add_argument("--steps", type=int, help="training steps")
args = parser.parse_args()

storms = tct.read_tracks(args.labels or "bundled")
made_landfall = storms.per_storm(np.logical_or, find_region("australia").contains(storms.lat, storms.lon))
is_training = storms.season <= 2014 if args.labels else np.isin(storms.storm_id, list(TRAINING_STORMS))
is_test = made_landfall & (storms.season >= 2015) & (storms.season <= 2020)

scene_options = {
    "imagery": args.imagery,
    "reanalysis": args.reanalysis,
    "settings": read_settings(args.config),
}
trained = tct.train_track(
    "gan",
    tracks=storms.select(is_training),
    cropper=args.cropper,
    steps=args.steps,
    out=args.out / "train",
    **scene_options,
)
result = tct.run_track(
    "gan",
    tracks=storms.select(is_test),
    weights=trained.weights,
    follow=True,
    out=args.out / "test",
    **scene_options,
)
print(f"Trained on {is_training.sum()} storms and tested on {is_test.sum()}. Mean 3-hour errors, km:")
print(result.groups.round(1).to_string(index=False))
if result.simulated:
    print("The imagery is simulated, so these figures say nothing about real storms.")
