"""Streams a storm record through a wind model and the loss kernel."""

from dataclasses import dataclass
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tctoolkit.interfaces.vulnerability import DamageCurves
from tctoolkit.pipelines.hazard.counting import iterate_storm_batches
from tctoolkit.pipelines.hazard.record import StormRecord
from tctoolkit.pipelines.loss import kernel
from tctoolkit.pipelines.loss.damage_distribution import NODE_COUNT, DamageDistribution, discretize_beta
from tctoolkit.pipelines.loss.portfolio import Portfolio
from tctoolkit.pipelines.loss.terms import PARTICIPATION, AccountTerms
from tctoolkit.runtime import limits, progress
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray
from tctoolkit.runtime.parallel import map_chunks
from tctoolkit.tracks import Tracks
from tctoolkit.wind.footprints import WindCalculator

_LARGEST_STORM_COUNT = 5
_MAX_BINNED_WIND_MS = 150
_SENTINEL_WIND_MS = 1e300
_MIN_WIND_MS = 1e-6


class RecordLosses(NamedTuple):
    """The expected losses of some storms. The last axis of each loss array is ground-up and gross.

    Attributes
    ----------
    storm_count : int
        Including the storms with no loss.
    events : DataFrame
        The storms with a loss: `storm_id`, `year`, `name`, `season`, `time` and `storm_index` in the record.
    event_index, group_index, row_losses : ndarray
        A row for each event and group with a loss.
    location_losses : ndarray of shape (location, 2)
        Summed over the storms, in the kernel's order of locations.
    largest_storms : list of tuple
        The ground-up loss and the track of the storms with the largest losses, in descending order.
    """

    storm_count: int
    events: pd.DataFrame
    event_index: IntArray
    group_index: IntArray
    row_losses: FloatArray
    location_losses: FloatArray
    largest_storms: list[tuple[float, Tracks]]


@dataclass(frozen=True)
class LossCalculator:
    """A portfolio bound to its curves and its wind model. It can be sent to a cluster's workers."""

    wind_calculator: WindCalculator
    curves: kernel.CurveTable
    distribution: DamageDistribution
    portfolio: kernel.KernelPortfolio
    sample_count: int
    seed: int

    @classmethod
    def from_portfolio(
        cls,
        source: Portfolio,
        curves: DamageCurves,
        wind_calculator: WindCalculator,
        sample_count: int,
        seed: int,
    ) -> Self:
        """Arrange a portfolio for the kernel.

        Parameters
        ----------
        source : Portfolio
        curves : DamageCurves
            From `build_validated_curves`.
        wind_calculator : WindCalculator
            Bound to the positions of `source.modelled_rows`.
        sample_count, seed : int
            For accounts whose terms combine several locations.
        """
        rows, locations, accounts = source.modelled_rows, source.location_terms, source.account_terms
        locations = locations._replace(
            coverage_values=locations.coverage_values[rows],
            terms=locations.terms[rows],
            participation=locations.participation[rows],
        )
        accounts = accounts._replace(
            account_index=accounts.account_index[rows], tag_set_index=accounts.tag_set_index[rows]
        )
        is_linear, account_fraction = _find_linear_accounts(accounts)
        account_index = accounts.account_index
        has_only_participations = is_linear[account_index] & ~locations.terms.any(axis=(1, 2))
        needs_distribution = curves.variance_ratio > 0 and not has_only_participations.all()
        portfolio = kernel.KernelPortfolio(
            value=locations.coverage_values.sum(axis=1),
            curve_index=np.asarray(curves.curve_index)[rows],
            group_index=source.group_index[rows],
            gross_fraction=np.where(
                has_only_participations, account_fraction[account_index] * locations.participation, -1
            ),
            is_independent=is_linear[account_index] | (np.bincount(account_index)[account_index] == 1),
            gross_by_node=np.zeros((len(rows) if needs_distribution else 0, NODE_COUNT), np.float32),
            locations=locations,
            accounts=accounts,
        )
        distribution = discretize_beta(curves.variance_ratio)
        if needs_distribution:
            kernel.tabulate_gross_losses(distribution.nodes, portfolio, _allocate_workspace(portfolio))
        return cls(wind_calculator, _build_curve_table(curves), distribution, portfolio, sample_count, seed)

    def compute_batch(self, batch: tuple[int, Tracks]) -> RecordLosses:
        """Compute the losses of a batch: the index of its first storm, and storms with a `year`."""
        first_storm_index, tracks = batch
        wind_ms = np.ascontiguousarray(self.wind_calculator.compute_peak_wind(tracks), np.float32)
        workspace = _allocate_workspace(self.portfolio)
        # Pages that the kernel does not write take no memory.
        capacity = len(tracks) * min(len(workspace.row_by_group), wind_ms.shape[1])
        output = kernel.LossBuffers(
            np.empty(capacity, np.int64),
            np.empty(capacity, np.int64),
            np.empty((capacity, 2)),
            np.zeros((wind_ms.shape[1], 2)),
        )
        # A storm's seed depends only on its index, so the result is independent of the batches.
        bit_generator = np.random.PCG64(self.seed)
        bit_generator.advance(first_storm_index)
        storm_seeds = bit_generator.random_raw(len(tracks))
        row_count = kernel.accumulate_losses(
            wind_ms,
            storm_seeds,
            self.sample_count,
            self.curves,
            self.distribution,
            self.portfolio,
            workspace,
            output,
        )
        storms, event_index = np.unique(output.storm_index[:row_count], return_inverse=True)
        columns = {name: tracks.storms[name][storms] for name in ("storm_id", "year", "name", "season")}
        columns |= {"time": tracks.time[tracks.first[storms]], "storm_index": first_storm_index + storms}
        group_index, row_losses = output.group_index[:row_count].copy(), output.row_losses[:row_count].copy()
        ground_up = np.bincount(event_index, row_losses[:, 0])
        largest_events = np.argsort(-ground_up, kind="stable")[:_LARGEST_STORM_COUNT]
        largest_storms = [(float(ground_up[event]), tracks.select(storms[event])) for event in largest_events]
        return RecordLosses(
            len(tracks),
            pd.DataFrame(columns),
            event_index,
            group_index,
            row_losses,
            output.location_losses,
            largest_storms,
        )

    def compute_record(
        self, record: StormRecord, workers: int | None = None, scheduler: str | None = None
    ) -> RecordLosses:
        """Compute the losses of every storm of `record`, whose chunks are consumed."""
        event_tables, event_indices, group_indices = [], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        row_losses, location_losses = [np.empty((0, 2))], np.zeros((len(self.portfolio.value), 2))
        largest_storms: list[tuple[float, Tracks]] = []
        storm_count = event_count = row_count = completed_years = 0
        batches = iterate_storm_batches(record, self.wind_calculator.points)
        with progress.start_task("Computing losses", record.years) as advance:
            for losses in map_chunks(self.compute_batch, batches, workers, scheduler):
                event_tables.append(losses.events)
                event_indices.append(losses.event_index + event_count)
                group_indices.append(losses.group_index)
                row_losses.append(losses.row_losses)
                location_losses += losses.location_losses
                largest_storms = nlargest(
                    _LARGEST_STORM_COUNT, largest_storms + losses.largest_storms, itemgetter(0)
                )
                storm_count += losses.storm_count
                event_count += len(losses.events)
                row_count += len(losses.row_losses)
                limits.MAX_EVENT_LOSS_ROWS.check_amount(row_count, "group_by")
                latest_year = int(losses.events["year"].to_numpy().max(initial=completed_years))
                advance(latest_year - completed_years)
                completed_years = latest_year
        events = pd.concat(event_tables, ignore_index=True) if event_tables else _create_empty_events()
        arrays = np.concatenate(event_indices), np.concatenate(group_indices), np.concatenate(row_losses)
        return RecordLosses(storm_count, events, *arrays, location_losses, largest_storms)


def _create_empty_events() -> pd.DataFrame:
    dtypes = {
        "storm_id": "str",
        "year": "int64",
        "name": "str",
        "season": "int64",
        "time": "datetime64[s]",
        "storm_index": "int64",
    }
    return pd.DataFrame(columns=list(dtypes)).astype(dtypes)


def _find_linear_accounts(accounts: AccountTerms) -> tuple[BoolArray, FloatArray]:
    """Return whether each account has only participations, and the fraction of a loss that it then pays."""
    account_count = len(accounts.terms)
    policy_account = np.repeat(np.arange(account_count), np.diff(accounts.policy_offsets))
    has_conditions = np.diff(accounts.node_offsets) > 1
    has_policy_terms = accounts.node_terms[accounts.node_offsets[1:] - 1].any(axis=1)
    is_nonlinear = has_conditions | has_policy_terms | accounts.layers[:, :PARTICIPATION].any(axis=1)
    is_linear = (np.bincount(policy_account, is_nonlinear, account_count) == 0) & ~accounts.terms.any(axis=1)
    return is_linear, np.bincount(
        policy_account, accounts.layers[:, PARTICIPATION], account_count
    ) * accounts.participation


def _build_curve_table(curves: DamageCurves) -> kernel.CurveTable:
    wind_ms, damage_ratio = np.append(curves.wind_ms, _SENTINEL_WIND_MS), np.asarray(curves.damage_ratio)
    slope = np.diff(damage_ratio, axis=1, append=damage_ratio[:, -1:]) / np.diff(wind_ms)
    bin_starts_ms = np.arange(_MAX_BINNED_WIND_MS * kernel.CURVE_BINS_PER_MS) / kernel.CURVE_BINS_PER_MS
    knot_by_bin = np.maximum(np.searchsorted(wind_ms, bin_starts_ms, "right") - 1, 0)
    last_undamaged_knot = max(int(damage_ratio.any(axis=0).argmax()) - 1, 0)
    threshold_ms = max(float(wind_ms[last_undamaged_knot]), _MIN_WIND_MS)
    return kernel.CurveTable(
        wind_ms, np.array(damage_ratio, order="C"), np.ascontiguousarray(slope), knot_by_bin, threshold_ms
    )


def _allocate_workspace(portfolio: kernel.KernelPortfolio) -> kernel.Workspace:
    location_count = len(portfolio.value)
    node_count = int(np.diff(portfolio.accounts.node_offsets).max(initial=1))
    return kernel.Workspace(
        hit_location=np.empty(location_count, np.int64),
        hit_mean_ratio=np.empty(location_count),
        hit_gross=np.empty(location_count),
        hit_ratio=np.empty(location_count),
        hit_allocation=np.empty(location_count),
        hit_weight=np.empty(location_count),
        node_state=np.empty((node_count, kernel.STATE_SIZE)),
        node_input_weight=np.empty(node_count),
        node_factor=np.empty(node_count),
        hit_state=np.empty((location_count, kernel.STATE_SIZE)),
        row_by_group=np.full(int(portfolio.group_index.max()) + 1, -1),
    )
