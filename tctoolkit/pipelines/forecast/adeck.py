"""The contents of ATCF a-decks: other models' forecasts, and each cycle's revision of the previous day."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tctoolkit.interfaces.cases import Cases, find_last_row_at
from tctoolkit.reading import ANALYSIS_MODEL
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, compute_offsets
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.matching import match_storms
from tctoolkit.tracks.outliers import find_impossible_steps


@dataclass(frozen=True)
class ADeck:
    """A-deck rows, matched to the storms of a run.

    Attributes
    ----------
    rows
        The rows of `read_forecasts` that have a position, with a `storm_index` column into `tracks`.
    tracks
        The storms of the run.
    """

    rows: pd.DataFrame
    tracks: Tracks

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, tracks: Tracks) -> ADeck:
        """Match the `rows` of `read_forecasts` to `tracks`, and drop the rows of other storms."""
        rows = rows.dropna(subset=["lat", "lon"])
        if rows.empty:
            return cls(rows.assign(storm_index=0), tracks)
        deck_tracks = _estimate_tracks(rows)
        match_index = match_storms(tracks, deck_tracks)
        matches = pd.DataFrame(
            {"storm_id": deck_tracks.storm_id[match_index], "storm_index": np.arange(len(tracks))}
        )
        rows = rows.merge(matches[match_index >= 0])
        return cls(rows.drop_duplicates(["storm_index", "model", "init_time", "lead_h"]), tracks)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The rows of forecast models, without the analyses."""
        return self.rows[self.rows["model"] != ANALYSIS_MODEL]

    @cached_property
    def analyses(self) -> pd.DataFrame:
        """The rows of real-time fixes, with leads from -24 to 0 hours."""
        return self.rows[self.rows["model"] == ANALYSIS_MODEL]

    @cached_property
    def is_real_time(self) -> BoolArray:
        """Whether a fix and all earlier fixes of its storm are a-deck analyses, shape (fix,)."""
        tracks = self.tracks
        analyses = self.analyses[self.analyses["lead_h"] == 0]
        cycle_time = analyses["init_time"].to_numpy()
        rows = find_last_row_at(tracks, analyses["storm_index"].to_numpy(), cycle_time)
        is_same_fix = (
            (tracks.time[rows] == cycle_time)
            & np.isclose(tracks.lat[rows], analyses["lat"])
            & np.isclose(tracks.lon[rows], analyses["lon"])
        )
        is_other_source = np.ones(len(tracks.time), bool)
        is_other_source[rows[is_same_fix]] = False
        other_source_count = np.cumsum(is_other_source)
        count_before_storm = (other_source_count - is_other_source)[tracks.first]
        return np.asarray(other_source_count == count_before_storm[tracks.storm_index])

    def get_forecast(self, model: str, storm_index: int, init_time: np.datetime64) -> pd.DataFrame:
        """Return the rows that `model` issued for one storm at `init_time`, by lead. There may be none."""
        rows = self.forecasts
        is_case = (rows["storm_index"] == storm_index) & (rows["init_time"] == init_time)
        return rows[is_case & (rows["model"] == model)].sort_values("lead_h")

    def apply_revisions(self, cases: Cases) -> Cases:
        """Return `cases` with the last 24 hours of fixes as each case's cycle revised them.

        These are the fixes from which the a-deck's models started.
        """
        if not self.is_real_time.any():
            return cases
        latest_rows = find_last_row_at(self.tracks, cases.storm_index, cases.init_time)
        case_index = np.flatnonzero(self.is_real_time[latest_rows])
        cycles = pd.DataFrame(
            {
                "history_index": np.arange(len(case_index)),
                "storm_index": cases.storm_index[case_index],
                "init_time": self.tracks.time[latest_rows[case_index]],
            }
        )
        revisions = cycles.merge(self.analyses[self.analyses["lead_h"] < 0])
        histories = _overwrite_fixes(cases.select(case_index).past, revisions)
        # No reader has validated these rows, and a-decks contain typing errors.
        is_valid = ~histories.per_storm(np.logical_or, find_impossible_steps(histories))
        return cases.replace_histories(case_index[is_valid], histories.select(is_valid))


def _estimate_tracks(rows: pd.DataFrame) -> Tracks:
    """Approximate each storm's track by the position at the shortest lead of each cycle."""
    fixes = rows.iloc[np.argsort(rows["lead_h"].abs(), kind="stable")]
    fixes = fixes.drop_duplicates(["storm_id", "init_time"])
    fixes = fixes.assign(time=_compute_valid_time(fixes)).sort_values(["storm_id", "time"])
    storm_ids, sizes = np.unique(fixes["storm_id"], return_counts=True)
    columns = {name: fixes[name] for name in ("time", "lat", "lon")}
    return Tracks.from_columns(sizes, {"storm_id": storm_ids}, columns)


def _compute_valid_time(rows: pd.DataFrame) -> DatetimeArray:
    return np.asarray(rows["init_time"].to_numpy("datetime64[s]") + rows["lead_h"].to_numpy() * HOUR)


def _overwrite_fixes(histories: Tracks, revisions: pd.DataFrame) -> Tracks:
    """Insert `revisions`, copying their other columns from the replaced fix or else from the next one."""
    revision_time = _compute_valid_time(revisions)
    just_before = revision_time - np.timedelta64(1, "s")
    template_rows = find_last_row_at(histories, revisions["history_index"].to_numpy(), just_before) + 1
    replaced_rows = template_rows[histories.time[template_rows] == revision_time]
    kept_rows = np.setdiff1d(np.arange(len(histories.time)), replaced_rows)

    rows = np.append(kept_rows, template_rows)
    fixes = {name: values[rows] for name, values in histories.fixes.items()}
    fixes["time"][len(kept_rows) :] = revision_time
    for name in ("lat", "lon", "wind_kt"):
        fixes[name][len(kept_rows) :] = revisions[name]

    history_index = histories.storm_index[rows]
    order = np.lexsort((fixes["time"], history_index))
    offsets = compute_offsets(np.bincount(history_index, minlength=len(histories)))
    return replace(histories, offsets=offsets, fixes={name: values[order] for name, values in fixes.items()})
