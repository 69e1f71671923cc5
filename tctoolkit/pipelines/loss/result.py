"""The result of a loss calculation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from tctoolkit.interfaces.vulnerability import DamageCurves, WindDefinition
from tctoolkit.pipelines.hazard.exceedance import MIN_EXCEEDANCES, RETURN_PERIODS
from tctoolkit.pipelines.hazard.record import build_observed_record
from tctoolkit.pipelines.loss.calculation import LossCalculator, RecordLosses
from tctoolkit.pipelines.loss.exceedance import compute_exceedance_curve
from tctoolkit.pipelines.loss.portfolio import Portfolio
from tctoolkit.pipelines.loss.reinsurance import ExcessLayer, compute_ceded_losses
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.bundled import load_bundled_tracks
from tctoolkit.tracks.climate import ClimateMetadata
from tctoolkit.wind.track_preparation import has_intensity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PERSPECTIVE_LABELS = {"ground_up": "Ground-up", "gross": "Gross", "ceded": "Ceded", "net": "Net"}
UNMODELLED_PERILS = "Storm surge and rain are not modelled: losses depend on the peak wind alone."

_DEFAULT_PERIODS = (2, 5, *RETURN_PERIODS)
_HEADLINE_PERIOD = 100
_PERSPECTIVE_COLORS = {
    "ground_up": BASELINE_COLOR,
    "gross": MODELLED_COLOR,
    "ceded": "#c98a00",
    "net": "#4c8c4a",
}
_CURVE_POINT_COUNT = 200


@dataclass(frozen=True)
class LossConfig:
    """What a loss calculation represents.

    Attributes
    ----------
    record_kind : {"catalogue", "observed", "storm"}
    years : int
    span : str
        The years in words, or the title of the single storm.
    climate : mapping
        As `Tracks.climate`.
    vulnerability, vulnerability_description : str
    wind : WindDefinition
        The wind that was computed.
    wind_description : str
    return_periods : sequence of int or None
        None selects the standard periods that the record supports.
    event_layer, annual_layer : ExcessLayer or None
    """

    record_kind: Literal["catalogue", "observed", "storm"]
    years: int
    span: str
    climate: ClimateMetadata
    vulnerability: str
    vulnerability_description: str
    wind: WindDefinition
    wind_description: str
    return_periods: Sequence[int] | None = None
    event_layer: ExcessLayer | None = None
    annual_layer: ExcessLayer | None = None


@dataclass(frozen=True, eq=False, repr=False)
class LossResult:
    """The result of `tctoolkit.loss`. Every loss is an expectation over the distribution of damage.

    Attributes
    ----------
    config : LossConfig
    portfolio : Portfolio
    paths : list of Path
        The files that were written.
    """

    config: LossConfig
    portfolio: Portfolio
    _curves: DamageCurves
    _calculator: LossCalculator
    _losses: RecordLosses
    paths: list[Path] = field(default_factory=list)

    def __repr__(self) -> str:
        location_count = len(self.portfolio.locations)
        return f"<LossResult: {location_count:,} locations in {self.config.span}. {self.headline}>"

    @property
    def perspectives(self) -> list[str]:
        """The kinds of loss: ground_up and gross, and also ceded and net with a reinsurance layer."""
        has_layer = self.config.event_layer or self.config.annual_layer
        return list(PERSPECTIVE_LABELS)[: 4 if has_layer else 2]

    @cached_property
    def periods(self) -> list[int]:
        """The return periods of `exceedance`, in years."""
        if self.config.return_periods is not None:
            return list(self.config.return_periods)
        return [period for period in _DEFAULT_PERIODS if period * MIN_EXCEEDANCES <= self.config.years]

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each storm with a loss to the whole portfolio, indexed by its position in the record."""
        losses = self._losses
        totals = _sum_by_index(losses.event_index, losses.row_losses, len(losses.events))
        events = losses.events.assign(ground_up_loss=totals[:, 0], gross_loss=totals[:, 1])
        if "ceded" in self.perspectives:
            events["ceded_loss"] = compute_ceded_losses(
                events, self.config.event_layer, self.config.annual_layer
            )
            events["net_loss"] = events["gross_loss"] - events["ceded_loss"]
        descriptors = ["time"] if self.config.record_kind == "catalogue" else ["name", "season", "time"]
        return events.set_index("storm_index")[["storm_id", "year", *self._loss_columns, *descriptors]]

    @cached_property
    def event_losses(self) -> pd.DataFrame:
        """A row for each storm and `group_by` group with a loss. Without groups, the rows of `events`."""
        if self.groups is None:
            return self.events.reset_index(drop=True)
        losses = self._losses
        storms = losses.events[["storm_id", "year"]].take(losses.event_index).reset_index(drop=True)
        labels = self.portfolio.groups.take(losses.group_index).reset_index(drop=True)
        amounts = pd.DataFrame(losses.row_losses, columns=["ground_up_loss", "gross_loss"])
        return pd.concat([storms, labels, amounts], axis=1)

    @cached_property
    def year_losses(self) -> pd.DataFrame:
        """A row for every year: its number of events, its total losses, and those of its largest event."""
        # A pandas groupby takes five times the memory of the table.
        year_count, year_index = self.config.years, self.events["year"].to_numpy() - 1
        totals, maxima = {}, {}
        for name in self._loss_columns:
            totals[name], maxima[f"max_{name}"] = np.zeros((2, year_count))
            np.add.at(totals[name], year_index, self.events[name].to_numpy())
            np.maximum.at(maxima[f"max_{name}"], year_index, self.events[name].to_numpy())
        counts = {
            "year": np.arange(year_count) + 1,
            "event_count": np.bincount(year_index, minlength=year_count),
        }
        return pd.DataFrame(counts | totals | maxima, copy=False)

    @cached_property
    def exceedance(self) -> pd.DataFrame:
        """`compute_exceedance` for `periods`."""
        return self.compute_exceedance(self.periods)

    @cached_property
    def locations(self) -> pd.DataFrame:
        """A row for each location, with its average annual losses, or its losses in a single storm."""
        table = self.portfolio.locations.copy(deep=False)
        if len(names := self._curves.curve_names):
            table["damage_curve"] = pd.array(list(names), "str").take(np.asarray(self._curves.curve_index))
        table[self._mean_loss_columns] = self._mean_location_losses
        return table

    @cached_property
    def groups(self) -> pd.DataFrame | None:
        """A row for each `group_by` group, with its value and losses. None without groups."""
        portfolio = self.portfolio
        if portfolio.groups.columns.empty:
            return None
        amounts = np.column_stack([portfolio.locations["value"], self._mean_location_losses])
        table = portfolio.groups.copy()
        table[["value", *self._mean_loss_columns]] = _sum_by_index(portfolio.group_index, amounts, len(table))
        return table

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`. A single storm has its losses in place of annual statistics."""
        config, portfolio = self.config, self.portfolio
        figures: dict[str, Any] = {}
        for perspective in self.perspectives:
            annual_losses = self.year_losses[f"{perspective}_loss"].to_numpy(float)
            if config.record_kind == "storm":
                figures |= {f"aal_{perspective}": None, f"{perspective}_loss": float(annual_losses.sum())}
                continue
            std = float(annual_losses.std(ddof=1)) if config.years > 1 else None
            figures[f"aal_{perspective}"] = float(annual_losses.mean())
            figures[f"aal_{perspective}_standard_error"] = None if std is None else std / config.years**0.5
            figures[f"annual_{perspective}_standard_deviation"] = std
        return figures | {
            "years": config.years,
            "record": config.span,
            "climate": dict(config.climate),
            "storm_count": self._losses.storm_count,
            "event_count": len(self.events),
            "location_count": len(portfolio.locations),
            "total_value": float(portfolio.locations["value"].sum()),
            "currency": portfolio.currency or None,
            "skipped_row_count": portfolio.skipped_row_count,
            "skipped_value": portfolio.skipped_value,
            "vulnerability": config.vulnerability,
            "vulnerability_description": config.vulnerability_description,
            "wind_model": config.wind.wind_model,
            "wind": config.wind_description,
            "event_layer": config.event_layer and str(config.event_layer),
            "annual_layer": config.annual_layer and str(config.annual_layer),
        }

    @cached_property
    def history(self) -> LossResult | None:
        """For a catalogue, the same portfolio under the bundled best tracks, computed on first use."""
        if self.config.record_kind != "catalogue":
            return None
        tracks = load_bundled_tracks()
        record = build_observed_record(
            tracks.select(has_intensity(tracks)), self._calculator.wind_calculator.points.box
        )
        config = replace(
            self.config,
            record_kind="observed",
            years=record.years,
            span=record.span,
            climate={},
            return_periods=None,
        )
        return replace(self, config=config, _losses=self._calculator.compute_record(record), paths=[])

    @property
    def largest_tracks(self) -> list[Tracks]:
        """The tracks of the five storms with the largest ground-up losses, in descending order."""
        return [track for _, track in self._losses.largest_storms]

    @property
    def headline(self) -> str:
        """The main figures in one sentence."""
        summary = self.summary
        if self.config.years == 1:
            gross, ground_up = map(self.format_amount, self.events[["gross_loss", "ground_up_loss"]].sum())
            return f"The gross loss is {gross}, from a ground-up loss of {ground_up}."
        text = f"The average annual gross loss is {self.format_amount(summary['aal_gross'])}"
        if standard_error := summary["aal_gross_standard_error"]:
            text += f" (standard error {standard_error / summary['aal_gross']:.1%})"
        if self.periods:
            row = int(np.abs(np.log(np.array(self.periods) / _HEADLINE_PERIOD)).argmin())
            loss = self.format_amount(self.exceedance["oep_gross"].iloc[row])
            text += f", and the {self.periods[row]:,}-year event loss is {loss}"
        return f"{text}."

    def format_amount(self, amount: float) -> str:
        """Format a monetary `amount` to three significant digits, with the portfolio's currency."""
        return f"{abbreviate_amount(amount)} {self.portfolio.currency}".rstrip()

    def compute_exceedance(self, periods: Sequence[float] | FloatArray) -> pd.DataFrame:
        """Tabulate the losses of any return periods.

        Parameters
        ----------
        periods
            In years, each at least 1.

        Returns
        -------
        DataFrame
            `return_period`, then `oep_gross`, `aep_gross` and so on, and then each of those with the suffixes
            `_low` and `_high` (a 90% confidence interval) and `_tvar`. NaN where the record is too short.
        """
        if not (np.asarray(periods) >= 1).all():
            raise TctError(f"periods={periods!r}: each must be at least 1 year")
        losses: dict[str, FloatArray] = {}
        statistics: dict[str, FloatArray] = {}
        for curve_name, prefix in (("oep", "max_"), ("aep", "")):
            for perspective in self.perspectives:
                curve = compute_exceedance_curve(self.year_losses[f"{prefix}{perspective}_loss"], periods)
                column = f"{curve_name}_{perspective}"
                losses[column] = curve.loss
                statistics |= {
                    f"{column}_low": curve.low,
                    f"{column}_high": curve.high,
                    f"{column}_tvar": curve.tvar,
                }
        return pd.DataFrame({"return_period": periods} | losses | statistics)

    def plot(self, ax: Axes | None = None, curve: Literal["oep", "aep"] = "oep") -> Axes:
        """Plot the exceedance curves with their 90% bands, or the losses of a record too short for curves.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The default is the axes of a new pyplot figure.
        curve : {"oep", "aep"}
            The loss of a year's largest event, or of the whole year.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from tctoolkit.geo.basemap import ensure_axes

        if curve not in ("oep", "aep"):
            raise create_unknown_name_error("curve", curve, ["oep", "aep"])
        ax = ensure_axes(ax)
        currency = f" ({self.portfolio.currency})" if self.portfolio.currency else ""
        ax.set_ylabel(f"Loss{currency}", parse_math=False)
        ax.yaxis.set_major_formatter(lambda amount, _: abbreviate_amount(amount))
        if not self.periods:
            labels = [PERSPECTIVE_LABELS[name] for name in self.perspectives]
            colors = [_PERSPECTIVE_COLORS[name] for name in self.perspectives]
            ax.bar(labels, self.events[self._loss_columns].sum(), color=colors)
            ax.set_title(f"Total loss in {self.config.span}", parse_math=False)
            return ax
        ticks = sorted(
            {
                *(period for period in (2, 5, 10, 25, 100, 250, 1000) if period < self.periods[-1] / 1.5),
                self.periods[-1],
            }
        )
        table = self.compute_exceedance(np.geomspace(1.5, self.periods[-1], _CURVE_POINT_COUNT))
        for name in self.perspectives:
            column, color = f"{curve}_{name}", _PERSPECTIVE_COLORS[name]
            ax.plot(table["return_period"], table[column], color=color, label=PERSPECTIVE_LABELS[name])
            ax.fill_between(
                table["return_period"],
                table[f"{column}_low"],
                table[f"{column}_high"],
                color=color,
                alpha=0.2,
                linewidth=0,
            )
        title = "Largest event of a year (OEP)" if curve == "oep" else "Total of a year (AEP)"
        ax.set(xscale="log", xlabel="Return period (years)", title=title)
        ax.set_xticks(ticks, [f"{period:,}" for period in ticks])
        ax.minorticks_off()
        ax.grid(alpha=0.3)
        ax.legend(loc="upper left", frameon=False)
        return ax

    @property
    def _loss_columns(self) -> list[str]:
        return [f"{perspective}_loss" for perspective in self.perspectives]

    @property
    def _mean_loss_columns(self) -> list[str]:
        return (
            self._loss_columns[:2] if self.config.record_kind == "storm" else ["aal_ground_up", "aal_gross"]
        )

    @cached_property
    def _mean_location_losses(self) -> FloatArray:
        losses = np.zeros((len(self.portfolio.locations), 2))
        losses[self.portfolio.modelled_rows] = self._losses.location_losses / self.config.years
        return losses


def abbreviate_amount(amount: float) -> str:
    """Format `amount` to three significant digits, such as 950, 12.3k, 4.56m or 1.2bn."""
    rounded = float(f"{amount:.3g}")
    for suffix, unit in (("tn", 1e12), ("bn", 1e9), ("m", 1e6), ("k", 1e3)):
        if abs(rounded) >= unit:
            return f"{rounded / unit:g}{suffix}"
    return f"{rounded:g}"


def _sum_by_index(index: IntArray, values: FloatArray, count: int) -> FloatArray:
    """Sum the rows of `values` that share an `index`, giving the shape (count, column)."""
    return np.column_stack([np.bincount(index, column, count) for column in values.T]).astype(float)
