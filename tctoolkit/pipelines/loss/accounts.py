"""Reads an OED account file: conditions, policies, layers and account terms."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tctoolkit.pipelines.loss.exposure import Exposure
from tctoolkit.pipelines.loss.oed import OedTable, factorize_keys
from tctoolkit.pipelines.loss.terms import (
    EXCLUDED,
    PARTICIPATION,
    TERM_FIELD_COUNT,
    AccountTerms,
    parse_terms,
    resolve_value_fractions,
)
from tctoolkit.reading import quote_text, read_table
from tctoolkit.reading.tables import TableSource
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray, compute_offsets
from tctoolkit.runtime.run_log import log_warning

_FULL_LAYER = (0.0, 0.0, 1.0)  # no attachment, no limit and full participation


class _Conditions(NamedTuple):
    """One entry for each policy and CondTag, sorted by policy and then by priority."""

    policy_index: IntArray
    tags: list[str]
    priority: FloatArray
    is_restriction: BoolArray
    terms: FloatArray
    line_numbers: IntArray


class _TagSet(NamedTuple):
    """The tags that some locations of an account share, and the insured value of those locations."""

    tags: frozenset[str]
    value: float


def create_pass_through_account(exposure: Exposure) -> AccountTerms:
    """Put all locations in one account, whose one policy has no terms."""
    if not np.isin(exposure.table.get_text("CondTag"), ("", "0")).all():
        log_warning("The exposure has a CondTag, but no condition applies without accounts.")
    location_zeros, single_zero = np.zeros(len(exposure.locations), np.int64), np.zeros(1, np.int64)
    return AccountTerms(
        account_index=location_zeros,
        tag_set_index=location_zeros,
        terms=np.zeros((1, TERM_FIELD_COUNT)),
        participation=np.ones(1),
        policy_offsets=np.array([0, 1]),
        layers=np.array([_FULL_LAYER]),
        node_offsets=np.array([0, 1]),
        node_terms=np.zeros((1, TERM_FIELD_COUNT)),
        parent_node=single_zero,
        entry_offsets=single_zero,
        entry_node=single_zero,
    )


def read_accounts(source: TableSource, exposure: Exposure) -> tuple[AccountTerms, str]:
    """Read an OED account file, and link it to the locations of `exposure`.

    Returns
    -------
    terms : AccountTerms
    currency : str
        The currency of both files, or an empty string if neither names one.
    """
    table = OedTable(read_table(source, required_columns=["AccNumber"], name="accounts"))
    currency = table.parse_currency("AccCurrency", exposure.currency)
    location_account, row_account = _match_accounts(table, exposure)
    account_count = int(location_account.max()) + 1
    # Rows for other perils, and accounts with no location, cannot affect a loss.
    is_relevant = (row_account < account_count) & table.includes_wind("PolPerilsCovered")
    table, row_account = table.select_rows(is_relevant), row_account[is_relevant]
    _reject_inactive_policies(table)
    applies = {prefix.lower(): table.includes_wind(f"{prefix}Peril") for prefix in ("Cond", "Pol", "Acc")}

    row_policy, policy_account = _index_policies(table, row_account)
    policy_count = len(policy_account)
    subject = "the PolNumber and LayerNumber of an earlier row of its account, with other wind terms"
    policy_terms = table.merge_rows(
        row_policy, policy_count, _parse_blanket_terms(table, "Pol", applies), subject
    )
    # Where a policy has a row for each peril, its layer is that of the row for wind.
    has_wind_row = np.bincount(row_policy, applies["pol"], policy_count) > 0
    layer_policy = np.where(applies["pol"] | ~has_wind_row[row_policy], row_policy, -1)
    layer_columns = [table.parse_numbers("LayerAttachment"), table.parse_numbers("LayerLimit")]
    layer_columns.append(1 - table.parse_numbers("LayerParticipation", 1, maximum=1))
    layers = table.merge_rows(layer_policy, policy_count, np.column_stack(layer_columns), subject)
    layers[:, PARTICIPATION] = 1 - layers[:, PARTICIPATION]

    subject = "the AccNumber of an earlier row, with other account terms for wind"
    account_terms = table.merge_rows(
        row_account, account_count, _parse_blanket_terms(table, "Acc", applies), subject
    )
    retained_share = 1 - table.parse_numbers("AccParticipation", 1, maximum=1)
    participation = 1 - table.merge_rows(row_account, account_count, retained_share[:, None], subject)[:, 0]
    conditions = _parse_conditions(table, row_policy, applies)
    table.reject_unsupported_terms(applies | {"": np.ones(len(table), bool)})

    insured_values = np.where(exposure.covers_wind, exposure.locations["value"], 0)
    account_values = np.bincount(location_account, insured_values, account_count).astype(float)
    resolve_value_fractions(account_terms, account_values)
    has_conditions = np.isin(np.arange(account_count), policy_account[conditions.policy_index])
    tag_set_index, tag_sets = _group_by_tags(exposure, location_account, has_conditions, insured_values)

    node_offsets = compute_offsets(np.bincount(conditions.policy_index, minlength=policy_count) + 1)
    is_root = np.zeros(node_offsets[-1], bool)
    is_root[node_offsets[1:] - 1] = True
    node_terms, node_values = np.zeros((len(is_root), TERM_FIELD_COUNT)), np.zeros(len(is_root))
    node_terms[is_root], node_terms[~is_root] = policy_terms, conditions.terms
    node_values[is_root] = account_values[policy_account]
    parent_node, entry_offsets, entry_node = (
        np.zeros(len(is_root), np.int64),
        np.zeros(policy_count, np.int64),
        [0],
    )
    for policy in np.flatnonzero(has_conditions[policy_account]):
        nodes = slice(node_offsets[policy], node_offsets[policy + 1])
        policy_conditions = range(nodes.start - policy, nodes.stop - policy - 1)
        entry_offsets[policy] = len(entry_node)
        entries, parent_node[nodes], node_values[nodes] = _build_condition_tree(
            table, conditions, policy_conditions, tag_sets[policy_account[policy]]
        )
        entry_node += entries
    resolve_value_fractions(node_terms, node_values)
    has_no_terms = (
        (np.diff(node_offsets) == 1) & ~policy_terms.any(axis=1) & (layers == _FULL_LAYER).all(axis=1)
    )
    _cancel_repeated_full_cover(table, layers, policy_account, has_no_terms)

    terms = AccountTerms(
        account_index=location_account,
        tag_set_index=tag_set_index,
        terms=account_terms,
        participation=participation,
        policy_offsets=compute_offsets(np.bincount(policy_account, minlength=account_count)),
        layers=layers,
        node_offsets=node_offsets,
        node_terms=node_terms,
        parent_node=parent_node,
        entry_offsets=entry_offsets,
        entry_node=np.array(entry_node),
    )
    return terms, currency


def _reject_inactive_policies(table: OedTable) -> None:
    for name in ("AccStatus", "PolStatus"):
        statuses = table.get_text(name)
        is_inactive = pd.Series(statuses, dtype=str).str.contains(
            "cancel|expired|lapsed|declined", case=False
        )
        cause = "is not in force: remove the policy and its locations, or clear the status to include it"
        table.reject_values(is_inactive.to_numpy(bool), name, statuses, cause)


def _match_accounts(table: OedTable, exposure: Exposure) -> tuple[IntArray, IntArray]:
    """Return the account of each location and of each row. Accounts with locations are numbered first."""
    locations, first_rows = exposure.table, exposure.first_rows
    if locations.find_title("AccNumber") is None:
        raise locations.table.context.create_header_error("it has no column AccNumber, which accounts needs")
    has_portfolios = locations.find_title("PortNumber") and table.find_title("PortNumber")
    key_columns = [
        np.concatenate([locations.get_text(name)[first_rows], table.get_text(name)])
        for name in (["PortNumber", "AccNumber"] if has_portfolios else ["AccNumber"])
    ]
    location_account, row_account = np.split(factorize_keys(*key_columns)[0], [len(first_rows)])
    is_unmatched = ~np.isin(location_account, row_account)[exposure.location_index]
    cause = f"has no row{' with this PortNumber' if has_portfolios else ''} in {table.table.context.name}"
    locations.reject_values(is_unmatched, "AccNumber", locations.get_text("AccNumber"), cause)
    return location_account, row_account


def _index_policies(table: OedTable, row_account: IntArray) -> tuple[IntArray, IntArray]:
    """Return each row's policy, and each policy's account. The policies of an account are consecutive."""
    row_policy, first_rows = factorize_keys(
        row_account, table.get_text("PolNumber"), table.parse_numbers("LayerNumber", 1)
    )
    order = np.argsort(row_account[first_rows], kind="stable")
    return np.argsort(order)[row_policy], row_account[first_rows][order]


def _cancel_repeated_full_cover(
    table: OedTable, layers: FloatArray, policy_account: IntArray, has_no_terms: BoolArray
) -> None:
    """Keep one of an account's policies that have no terms, as Oasis does: each would pay the whole loss."""
    policies = np.flatnonzero(has_no_terms)
    repeated_policies = policies[1:][np.diff(policy_account[policies]) == 0]
    if len(repeated_policies):
        layers[repeated_policies, PARTICIPATION] = 0
        log_warning(
            f"{table.table.context.name}: an account's policies that have no terms pay its loss only once."
        )


def _parse_blanket_terms(table: OedTable, prefix: str, applies: dict[str, BoolArray]) -> FloatArray:
    terms = parse_terms(table, prefix, "6All", applies[prefix.lower()])
    return np.zeros((len(table), TERM_FIELD_COUNT)) if terms is None else terms


def _parse_conditions(table: OedTable, row_policy: IntArray, applies: dict[str, BoolArray]) -> _Conditions:
    terms, tags = _parse_blanket_terms(table, "Cond", applies), table.get_text("CondTag")
    is_restriction = (table.parse_numbers("CondClass", maximum=1) == 1) & applies["cond"]
    is_condition = terms.any(axis=1) | is_restriction
    table.reject_values(
        is_condition & (tags == ""), "CondTag", tags, "is blank, so this condition has no locations"
    )
    row_fields = np.column_stack([table.parse_numbers("CondPriority", 1), is_restriction, terms])[
        is_condition
    ]
    table, row_policy, tags = table.select_rows(is_condition), row_policy[is_condition], tags[is_condition]
    row_condition, first_rows = factorize_keys(row_policy, tags)
    subject = "the CondTag of an earlier row of its policy, with other wind terms"
    fields = table.merge_rows(row_condition, len(first_rows), row_fields, subject)
    order = np.lexsort((fields[:, 0], row_policy[first_rows]))
    fields, rows = fields[order], first_rows[order]
    return _Conditions(
        row_policy[rows],
        tags[rows].tolist(),
        fields[:, 0],
        fields[:, 1] > 0,
        fields[:, 2:],
        table.table.line_numbers[rows],
    )


def _group_by_tags(
    exposure: Exposure, location_account: IntArray, has_conditions: BoolArray, insured_values: FloatArray
) -> tuple[IntArray, dict[int, list[_TagSet]]]:
    """Return each location's tag set, and the distinct tag sets of each account that has conditions."""
    rows = np.flatnonzero(has_conditions[location_account[exposure.location_index]])
    tags_by_location: dict[int, frozenset[str]] = defaultdict(frozenset)
    for location, tag in zip(
        exposure.location_index[rows].tolist(), exposure.table.get_text("CondTag")[rows], strict=True
    ):
        tags_by_location[location] |= {tag}
    locations = np.array(list(tags_by_location), np.int64)
    location_tags = pd.Series(list(tags_by_location.values()), dtype=object).to_numpy()
    set_index, first_indices = factorize_keys(location_account[locations], location_tags)
    tag_sets: dict[int, list[_TagSet]] = defaultdict(list)
    index_in_account = []
    for first_index, value in zip(
        first_indices, np.bincount(set_index, insured_values[locations]), strict=True
    ):
        account_sets = tag_sets[location_account[locations[first_index]]]
        index_in_account.append(len(account_sets))
        account_sets.append(_TagSet(location_tags[first_index], float(value)))
    tag_set_index = np.zeros(len(location_account), np.int64)
    tag_set_index[locations] = np.array(index_in_account, np.int64)[set_index]
    return tag_set_index, tag_sets


def _build_condition_tree(
    table: OedTable, conditions: _Conditions, indices: range, tag_sets: list[_TagSet]
) -> tuple[list[int], list[int], FloatArray]:
    """Return one policy's entry node for each tag set, and the parent and insured value of each node."""
    root = len(indices)
    node_by_tag = {conditions.tags[index]: node for node, index in enumerate(indices)}
    restriction_tags = {conditions.tags[index] for index in indices if conditions.is_restriction[index]}
    entries, parents, values = [], dict[int, int](), np.zeros(root + 1)
    for tags, value in tag_sets:
        if restriction_tags and not restriction_tags & tags:
            entries.append(EXCLUDED)
            continue
        nodes = [node_by_tag[tag] for tag in tags if tag in node_by_tag]
        # A restriction with no terms only selects locations, so it need not be nested.
        path = [*sorted(node for node in nodes if conditions.terms[indices[node]].any()), root]
        entries.append(path[0])
        values[path] += value
        for node, parent in pairwise(path):
            index = indices[node]
            is_tied = parent != root and conditions.priority[index] == conditions.priority[indices[parent]]
            if parents.setdefault(node, parent) != parent or is_tied:
                raise table.table.context.create_error(
                    f"CondTag {quote_text(conditions.tags[index])} overlaps another condition: those that "
                    "share a location must be nested, and the outer one must have the higher CondPriority",
                    conditions.line_numbers[index],
                )
    used_tags = frozenset().union(*(tag_set.tags for tag_set in tag_sets))
    if unused_tags := node_by_tag.keys() - used_tags:
        log_warning(
            f"{table.table.context.name}: CondTag {quote_text(min(unused_tags))} matches no location."
        )
    return entries, [parents.get(node, root) for node in range(root + 1)], values
