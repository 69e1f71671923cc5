"""The compiled loss calculation: from winds to damage, and through the financial terms.

The terms follow the OED specification. Minimum and maximum deductibles follow Oasis LMF's description of
its financial module, which carries the effective deductible and the distance to earlier limits upwards.

Numba's cache watches only this file. After editing `terms.py`, delete `__pycache__/*.nbi`.
"""

from typing import NamedTuple

import numpy as np

from tctoolkit.pipelines.loss.damage_distribution import MEAN_STEP_COUNT, NODE_COUNT, DamageDistribution
from tctoolkit.pipelines.loss.terms import (
    ALL_COVERAGES,
    ATTACHMENT,
    BUSINESS_INTERRUPTION,
    DEDUCTIBLE,
    DEDUCTIBLE_TYPE,
    EXCLUDED,
    FRACTION_OF_LOSS,
    IS_FRANCHISE,
    LAYER_LIMIT,
    LIMIT,
    LIMIT_TYPE,
    MAX_DEDUCTIBLE,
    MIN_DEDUCTIBLE,
    PARTICIPATION,
    PROPERTY_DAMAGE,
    AccountTerms,
    LocationTerms,
)
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray
from tctoolkit.wind.fast_math import jit_entry_point, jit_function, jit_inline
from tctoolkit.wind.points import Float32Array

CURVE_BINS_PER_MS = 4
STATE_SIZE = 4
_FULLY_SAMPLED_RATIO = 0.02
# Losses are allocated in proportion to the losses below. Where those are all 0 and a maximum deductible
# restores a loss, this fraction of the level below them decides.
_FALLBACK_WEIGHT = 1e-12

type _State = tuple[float, float, float, float]
"""The loss, the effective deductible, the amount cut by limits, and the amount that limits would still allow
a maximum deductible to restore."""


class CurveTable(NamedTuple):
    """Damage curves on common winds. The last wind is a sentinel above any real one."""

    wind_ms: FloatArray  # (knot,)
    damage_ratio: FloatArray  # (curve, knot)
    slope: FloatArray  # (curve, knot): of the segment that starts at the knot
    knot_by_bin: IntArray  # the last knot at or below the start of each bin of wind
    threshold_ms: float  # every curve is 0 below this wind, which is above 0


class KernelPortfolio(NamedTuple):
    """The locations that cover wind, ordered so that those of an account are consecutive."""

    value: FloatArray  # (location,)
    curve_index: IntArray
    group_index: IntArray
    gross_fraction: FloatArray  # of the ground-up loss, if only participations apply; otherwise negative
    is_independent: BoolArray  # whether its gross loss is independent of the other locations' losses
    gross_by_node: Float32Array  # (location, node), if independent; no rows if damage has no distribution
    locations: LocationTerms
    accounts: AccountTerms


class Workspace(NamedTuple):
    """Scratch arrays. A "hit" is a location that the current storm damages."""

    hit_location: IntArray  # (location,)
    hit_mean_ratio: FloatArray
    hit_gross: FloatArray
    hit_ratio: FloatArray  # the input of `_apply_account`
    hit_allocation: FloatArray  # its output
    hit_weight: FloatArray
    node_state: FloatArray  # (node of a policy, STATE_SIZE)
    node_input_weight: FloatArray
    node_factor: FloatArray
    hit_state: FloatArray  # (location, STATE_SIZE)
    row_by_group: IntArray  # (group,): its latest row of the output, initially -1


class LossBuffers(NamedTuple):
    """The output: a row for each storm and group with a loss, and each location's sum over the storms."""

    storm_index: IntArray  # (row,)
    group_index: IntArray
    row_losses: FloatArray  # (row, 2): ground-up and gross
    location_losses: FloatArray  # (location, 2)


@jit_entry_point
def accumulate_losses(
    wind_ms: Float32Array,
    storm_seeds: np.ndarray,
    sample_count: int,
    curves: CurveTable,
    distribution: DamageDistribution,
    portfolio: KernelPortfolio,
    workspace: Workspace,
    output: LossBuffers,
) -> int:
    """Compute the expected losses of a batch of storms, and return the number of rows written.

    Parameters
    ----------
    wind_ms : ndarray of shape (storm, location)
    storm_seeds : ndarray of shape (storm,)
        Random 64-bit unsigned integers.
    sample_count : int
        The maximum number of damage samples for an account whose terms combine several locations.
    curves, distribution, portfolio, workspace
    output : LossBuffers
        `location_losses` is added to.
    """
    row_count = 0
    for storm in range(len(wind_ms)):
        hit_count = _find_hits(wind_ms[storm], curves, portfolio.curve_index, workspace)
        _compute_gross_losses(hit_count, storm_seeds[storm], sample_count, distribution, portfolio, workspace)
        first_row = row_count
        for hit in range(hit_count):
            location = workspace.hit_location[hit]
            group = portfolio.group_index[location]
            row = workspace.row_by_group[group]
            if row < first_row:
                row = workspace.row_by_group[group] = row_count
                output.storm_index[row], output.group_index[row] = storm, group
                output.row_losses[row, 0] = output.row_losses[row, 1] = 0.0
                row_count += 1
            ground_up, gross = (
                portfolio.value[location] * workspace.hit_mean_ratio[hit],
                workspace.hit_gross[hit],
            )
            output.row_losses[row, 0] += ground_up
            output.row_losses[row, 1] += gross
            output.location_losses[location, 0] += ground_up
            output.location_losses[location, 1] += gross
    return row_count


@jit_entry_point
def tabulate_gross_losses(nodes: FloatArray, portfolio: KernelPortfolio, workspace: Workspace) -> None:
    """Fill `portfolio.gross_by_node` with each independent location's gross loss at `nodes`."""
    start = int(np.int64(0))  # numba would compile the callee again for a literal
    for location in range(len(portfolio.value)):
        if portfolio.is_independent[location] and portfolio.gross_fraction[location] < 0:
            workspace.hit_location[0] = location
            for node in range(len(nodes)):
                workspace.hit_ratio[0] = nodes[node]
                _apply_account(start, start + 1, portfolio, workspace)
                portfolio.gross_by_node[location, node] = workspace.hit_allocation[0]


@jit_function
def _find_hits(wind_ms: Float32Array, curves: CurveTable, curve_index: IntArray, workspace: Workspace) -> int:
    """Store the locations with damage and their mean damage ratios, and return their number."""
    hit_count, last_bin = 0, len(curves.knot_by_bin) - 1
    for location in range(len(wind_ms)):
        wind = wind_ms[location]
        if wind >= curves.threshold_ms:
            knot = curves.knot_by_bin[min(int(wind * CURVE_BINS_PER_MS), last_bin)]
            while wind >= curves.wind_ms[knot + 1]:
                knot += 1
            curve = curve_index[location]
            ratio = curves.damage_ratio[curve, knot] + curves.slope[curve, knot] * (
                wind - curves.wind_ms[knot]
            )
            workspace.hit_location[hit_count], workspace.hit_mean_ratio[hit_count] = location, ratio
            hit_count += ratio > 0
    return hit_count


@jit_function
def _compute_gross_losses(
    hit_count: int,
    seed: np.uint64,
    sample_count: int,
    distribution: DamageDistribution,
    portfolio: KernelPortfolio,
    workspace: Workspace,
) -> None:
    """Store the expected gross loss of each hit."""
    has_distribution, account_index = len(portfolio.gross_by_node) > 0, portfolio.accounts.account_index
    start = int(np.int64(0))  # numba would compile the callees again for a literal
    while start < hit_count:
        location, mean_ratio, stop = workspace.hit_location[start], workspace.hit_mean_ratio[start], start + 1
        if portfolio.gross_fraction[location] >= 0:
            workspace.hit_gross[start] = portfolio.gross_fraction[location] * (
                portfolio.value[location] * mean_ratio
            )
        elif has_distribution and portfolio.is_independent[location]:
            row, upper_weight = _locate_mean(mean_ratio)
            lower_gross = upper_gross = np.float32(0)
            for node in range(NODE_COUNT):
                lower_gross += distribution.probability[row, node] * portfolio.gross_by_node[location, node]
                upper_gross += (
                    distribution.probability[row + 1, node] * portfolio.gross_by_node[location, node]
                )
            workspace.hit_gross[start] = (1 - upper_weight) * lower_gross + upper_weight * upper_gross
        else:
            while stop < hit_count and account_index[workspace.hit_location[stop]] == account_index[location]:
                stop += 1
            if has_distribution:
                _sample_account(start, stop, seed, sample_count, distribution, portfolio, workspace)
            else:
                for hit in range(start, stop):
                    workspace.hit_ratio[hit] = workspace.hit_mean_ratio[hit]
                _apply_account(start, stop, portfolio, workspace)
                for hit in range(start, stop):
                    workspace.hit_gross[hit] = workspace.hit_allocation[hit]
        start = stop


@jit_function
def _sample_account(
    start: int,
    stop: int,
    seed: np.uint64,
    max_sample_count: int,
    distribution: DamageDistribution,
    portfolio: KernelPortfolio,
    workspace: Workspace,
) -> None:
    """Estimate the expected gross losses of one account's hits, whose damage is independent given the wind.

    For a ground-up loss L, E[gross] = E[L] E*[gross / L], where E* is under the size-biased distribution
    of L. To draw from that, one location is chosen in proportion to its mean loss, and its damage alone is
    size-biased. The estimate is unbiased, never misses a rare large loss, and is exact for linear terms.
    """
    mean_loss = damaged_value = 0.0
    for hit in range(start, stop):
        damaged_value += portfolio.value[workspace.hit_location[hit]]
        mean_loss += portfolio.value[workspace.hit_location[hit]] * workspace.hit_mean_ratio[hit]
        workspace.hit_gross[hit] = 0.0
    if mean_loss == 0:
        return
    # The error is proportional to the loss, so the many events with slight damage need few samples.
    sample_fraction = min(np.sqrt(mean_loss / damaged_value / _FULLY_SAMPLED_RATIO), 1.0)
    sample_count = int(np.ceil(max_sample_count * sample_fraction))
    # Each account has its own stream, so its losses do not depend on what else the storm damages.
    state = seed + np.uint64(workspace.hit_location[start]) * np.uint64(0xD1342543DE82EF95)
    state, stratum_offset = _draw_uniform(state)
    for sample in range(sample_count):
        remaining_loss, loss = (sample + stratum_offset) / sample_count * mean_loss, 0.0
        for hit in range(start, stop):
            value, mean_ratio = portfolio.value[workspace.hit_location[hit]], workspace.hit_mean_ratio[hit]
            row, upper_weight = _locate_mean(mean_ratio)
            if 0 <= remaining_loss < value * mean_ratio:
                # The position within the chosen location is itself uniform, and is stratified.
                node = _invert_cumulative(
                    distribution.cumulative_mean, row, upper_weight, remaining_loss / value
                )
            else:
                state, probability = _draw_uniform(state)
                node = _invert_cumulative(distribution.cumulative_probability, row, upper_weight, probability)
            remaining_loss -= value * mean_ratio
            workspace.hit_ratio[hit] = distribution.nodes[node]
            loss += value * distribution.nodes[node]
        if loss > 0:
            _apply_account(start, stop, portfolio, workspace)
            weight = mean_loss / (loss * sample_count)
            for hit in range(start, stop):
                workspace.hit_gross[hit] += weight * workspace.hit_allocation[hit]


@jit_function
def _apply_account(start: int, stop: int, portfolio: KernelPortfolio, workspace: Workspace) -> None:
    """Pass the `hit_ratio` of one account's hits through all terms, and store `hit_allocation`."""
    accounts = portfolio.accounts
    for hit in range(start, stop):
        location, ratio = workspace.hit_location[hit], workspace.hit_ratio[hit]
        workspace.hit_allocation[hit] = workspace.hit_weight[hit] = 0.0
        if ratio > 0:
            state = _apply_location_terms(portfolio.locations, location, ratio)
            _store_state(workspace.hit_state, hit, state)
            workspace.hit_weight[hit] = state[0] + _FALLBACK_WEIGHT * ratio * portfolio.value[location]
    account = accounts.account_index[workspace.hit_location[start]]
    total, total_weight = (0.0, 0.0, 0.0, 0.0), 0.0
    for policy in range(accounts.policy_offsets[account], accounts.policy_offsets[account + 1]):
        state, weight = _apply_policy(start, stop, policy, accounts, workspace)
        total = _add_states(total, state)
        total_weight += weight
    gross = _apply_terms(total, accounts.terms, account)[0] * accounts.participation[account]
    scale = gross / total_weight if total_weight > 0 else 0.0
    for hit in range(start, stop):
        workspace.hit_allocation[hit] *= (
            scale * portfolio.locations.participation[workspace.hit_location[hit]]
        )


@jit_inline
def _apply_policy(
    start: int, stop: int, policy: int, accounts: AccountTerms, workspace: Workspace
) -> tuple[_State, float]:
    """Return one policy's state and allocation weight, and add each hit's part of it to `hit_allocation`."""
    first_node = accounts.node_offsets[policy]
    root = accounts.node_offsets[policy + 1] - first_node - 1
    states, input_weight, factor = workspace.node_state, workspace.node_input_weight, workspace.node_factor
    for node in range(root + 1):
        _store_state(states, node, (0.0, 0.0, 0.0, 0.0))
        input_weight[node] = 0.0
    for hit in range(start, stop):
        node = _get_entry_node(accounts, policy, workspace.hit_location[hit])
        if node != EXCLUDED and workspace.hit_weight[hit] > 0:
            _store_state(
                states, node, _add_states(_load_state(states, node), _load_state(workspace.hit_state, hit))
            )
            input_weight[node] += workspace.hit_weight[hit]

    state, weight = (0.0, 0.0, 0.0, 0.0), 0.0
    for node in range(root + 1):
        state = _apply_terms(_load_state(states, node), accounts.node_terms, first_node + node)
        if node == root:
            state = _apply_layer(state, accounts.layers, policy)
        weight = state[0] + _FALLBACK_WEIGHT * input_weight[node]
        factor[node] = weight / input_weight[node] if input_weight[node] > 0 else 0.0
        if node != root:
            parent = accounts.parent_node[first_node + node]
            _store_state(states, parent, _add_states(_load_state(states, parent), state))
            input_weight[parent] += weight

    for node in range(root - 1, -1, -1):
        factor[node] *= factor[accounts.parent_node[first_node + node]]
    for hit in range(start, stop):
        node = _get_entry_node(accounts, policy, workspace.hit_location[hit])
        if node != EXCLUDED:
            workspace.hit_allocation[hit] += workspace.hit_weight[hit] * factor[node]
    return state, weight


@jit_inline
def _apply_location_terms(locations: LocationTerms, location: int, damage_ratio: float) -> _State:
    """Apply the terms of each coverage, then those of property damage, and then those of the whole site."""
    total = (0.0, 0.0, 0.0, 0.0)
    for coverage in range(BUSINESS_INTERRUPTION + 1):
        if coverage == BUSINESS_INTERRUPTION:
            total = _apply_coverage_terms(total, locations, location, PROPERTY_DAMAGE)
        loss = damage_ratio * locations.coverage_values[location, coverage]
        total = _add_states(
            total, _apply_coverage_terms((loss, 0.0, 0.0, 0.0), locations, location, coverage)
        )
    return _apply_coverage_terms(total, locations, location, ALL_COVERAGES)


@jit_inline
def _apply_coverage_terms(state: _State, locations: LocationTerms, location: int, coverage: int) -> _State:
    slot = locations.slot_by_coverage[coverage]
    return state if slot < 0 else _apply_terms(state, locations.terms[location], slot)


@jit_inline
def _apply_terms(state: _State, terms: FloatArray, row: int) -> _State:
    """Apply the deductible, its minimum and maximum, and the limit in `terms[row]`."""
    loss, effective_deductible, over_limit, under_limit = state
    deductible = terms[row, DEDUCTIBLE] * (loss if terms[row, DEDUCTIBLE_TYPE] == FRACTION_OF_LOSS else 1.0)
    limit = terms[row, LIMIT] * (loss if terms[row, LIMIT_TYPE] == FRACTION_OF_LOSS else 1.0)

    deducted = 0.0 if terms[row, IS_FRANCHISE] and loss > deductible else min(deductible, loss)
    loss -= deducted
    under_limit += deducted
    effective_deductible += deducted

    if effective_deductible > terms[row, MAX_DEDUCTIBLE] > 0:
        excess = effective_deductible - terms[row, MAX_DEDUCTIBLE]
        restored = min(excess, under_limit)  # earlier limits still hold
        loss += restored
        under_limit -= restored
        over_limit += excess - restored
        effective_deductible -= excess
    elif effective_deductible < terms[row, MIN_DEDUCTIBLE]:
        shortfall = terms[row, MIN_DEDUCTIBLE] - effective_deductible
        absorbed = min(shortfall, over_limit)  # the insured already bears the loss above earlier limits
        deducted = min(shortfall - absorbed, loss)
        loss -= deducted
        under_limit += deducted
        over_limit -= absorbed
        effective_deductible += absorbed + deducted

    if terms[row, LIMIT] > 0:
        over_limit += max(loss - limit, 0.0)
        loss = min(loss, limit)
        under_limit = min(under_limit, limit - loss)
    return loss, effective_deductible, over_limit, under_limit


@jit_inline
def _apply_layer(state: _State, layers: FloatArray, policy: int) -> _State:
    """Apply a layer's attachment, limit and participation. The attachment does not count as a deductible."""
    loss, effective_deductible, over_limit, under_limit = state
    loss = max(loss - layers[policy, ATTACHMENT], 0.0)
    if layers[policy, LAYER_LIMIT] > 0:
        loss = min(loss, layers[policy, LAYER_LIMIT])
        under_limit = min(under_limit, layers[policy, LAYER_LIMIT] - loss)
    participation = layers[policy, PARTICIPATION]
    return loss * participation, effective_deductible, over_limit, under_limit * participation


@jit_inline
def _get_entry_node(accounts: AccountTerms, policy: int, location: int) -> int:
    return int(accounts.entry_node[accounts.entry_offsets[policy] + accounts.tag_set_index[location]])


@jit_inline
def _add_states(first: _State, second: _State) -> _State:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2], first[3] + second[3]


@jit_inline
def _load_state(states: FloatArray, row: int) -> _State:
    return states[row, 0], states[row, 1], states[row, 2], states[row, 3]


@jit_inline
def _store_state(states: FloatArray, row: int, state: _State) -> None:
    states[row, 0], states[row, 1], states[row, 2], states[row, 3] = state


@jit_inline
def _locate_mean(mean_ratio: float) -> tuple[int, float]:
    """Return the table row below `mean_ratio`, and the weight of the next row that gives that mean."""
    row = min(int(np.sqrt(mean_ratio) * MEAN_STEP_COUNT), MEAN_STEP_COUNT - 1)
    return row, (mean_ratio * MEAN_STEP_COUNT**2 - row * row) / (2 * row + 1)


@jit_inline
def _invert_cumulative(table: FloatArray, row: int, upper_weight: float, target: float) -> int:
    """Return the first node at which the mixture of `table[row]` and the next row exceeds `target`."""
    node = 0
    while (
        node < NODE_COUNT - 1
        and table[row, node] + upper_weight * (table[row + 1, node] - table[row, node]) <= target
    ):
        node += 1
    return node


@jit_inline
def _draw_uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """Advance a SplitMix64 generator (Steele et al. 2014), and return its state and a number in [0, 1)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
