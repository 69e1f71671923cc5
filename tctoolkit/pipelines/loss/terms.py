"""Deductibles and limits: their OED fields, and the arrays in which the kernel receives them."""

from typing import NamedTuple

import numpy as np

from tctoolkit.pipelines.loss.oed import OedTable
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray

# The columns of a terms array. An amount of 0 means that there is no such term.
DEDUCTIBLE, DEDUCTIBLE_TYPE, MIN_DEDUCTIBLE, MAX_DEDUCTIBLE, LIMIT, LIMIT_TYPE, IS_FRANCHISE = range(7)
TERM_FIELD_COUNT = 7
# OED's deductible and limit types.
AMOUNT, FRACTION_OF_LOSS, FRACTION_OF_VALUE = range(3)
# The columns of a layer array.
ATTACHMENT, LAYER_LIMIT, PARTICIPATION = range(3)

COVERAGE_SUFFIXES = ("1Building", "2Other", "3Contents", "4BI", "5PD", "6All")
BUSINESS_INTERRUPTION, PROPERTY_DAMAGE, ALL_COVERAGES = 3, 4, 5
EXCLUDED = -1
"""The entry node of a location that a policy restriction excludes."""

_FRANCHISE_CODE = 2


class LocationTerms(NamedTuple):
    """The values and terms of each location."""

    coverage_values: FloatArray  # (location, 4): building, other, contents and business interruption
    terms: FloatArray  # (location, slot, term field), with a slot for each coverage that has terms
    slot_by_coverage: IntArray  # (6,), in the order of COVERAGE_SUFFIXES; -1 where no location has terms
    participation: FloatArray  # (location,)


class AccountTerms(NamedTuple):
    """The terms above the locations, in compressed sparse row layout.

    A policy is a tree of nodes: its conditions in order of priority, and last its own terms. Node indices
    in `parent_node` and `entry_node` count from the policy's first node.
    """

    account_index: IntArray  # (location,)
    tag_set_index: IntArray  # (location,): which of its account's distinct sets of CondTag it has
    terms: FloatArray  # (account, term field)
    participation: FloatArray  # (account,)
    policy_offsets: IntArray  # (account + 1,)
    layers: FloatArray  # (policy, layer field)
    node_offsets: IntArray  # (policy + 1,)
    node_terms: FloatArray  # (node, term field)
    parent_node: IntArray  # (node,)
    entry_offsets: IntArray  # (policy,): where the policy's tag sets start in `entry_node`
    entry_node: IntArray  # the first node that the loss of a tag set enters, or EXCLUDED


def parse_terms(table: OedTable, prefix: str, suffix: str, applies: BoolArray) -> FloatArray | None:
    """Parse the deductible and the limit of one level and coverage.

    Parameters
    ----------
    table : OedTable
    prefix, suffix : str
        The level and the coverage in the field names, such as "Loc" and "6All".
    applies : ndarray of shape (row,)
        The rows whose terms apply to wind. The others get zeros.

    Returns
    -------
    ndarray of shape (row, term field), or None
        None if no row has such a term.
    """
    amount_columns = {"Ded": DEDUCTIBLE, "MinDed": MIN_DEDUCTIBLE, "MaxDed": MAX_DEDUCTIBLE, "Limit": LIMIT}
    if not any(table.find_title(f"{prefix}{kind}{suffix}") for kind in amount_columns):
        return None
    terms = np.zeros((len(table), TERM_FIELD_COUNT))
    for kind, column in amount_columns.items():
        terms[:, column] = np.where(applies, table.parse_numbers(f"{prefix}{kind}{suffix}"), 0)
    for kind, type_column in (("Ded", DEDUCTIBLE_TYPE), ("Limit", LIMIT_TYPE)):
        amount = terms[:, amount_columns[kind]]
        type_name, code_name = f"{prefix}{kind}Type{suffix}", f"{prefix}{kind}Code{suffix}"
        types = np.where(amount > 0, table.parse_numbers(type_name), AMOUNT)
        table.reject_values(~np.isin(types, range(3)), type_name, types, "must be 0, 1 or 2")
        cause = f"must be a fraction from 0 to 1, since {type_name} is not 0"
        table.reject_values((types != AMOUNT) & (amount > 1), f"{prefix}{kind}{suffix}", amount, cause)
        terms[:, type_column] = types
        codes = np.where(amount > 0, table.parse_numbers(code_name), 0)
        is_franchise = (codes == _FRANCHISE_CODE) & (kind == "Ded")
        cause = "is not supported: only regular terms (0) and franchise deductibles (2) are applied"
        table.reject_values((codes != 0) & ~is_franchise, code_name, codes, cause)
        terms[is_franchise, IS_FRANCHISE] = 1
    minimum, maximum = terms[:, MIN_DEDUCTIBLE], terms[:, MAX_DEDUCTIBLE]
    cause = f"exceeds {prefix}MaxDed{suffix}"
    table.reject_values((maximum > 0) & (minimum > maximum), f"{prefix}MinDed{suffix}", minimum, cause)
    return terms if terms.any() else None


def resolve_value_fractions(terms: FloatArray, insured_values: FloatArray) -> None:
    """Convert the (row, term field) `terms` that are fractions of (row,) `insured_values`, in place."""
    for amount_column, type_column in ((DEDUCTIBLE, DEDUCTIBLE_TYPE), (LIMIT, LIMIT_TYPE)):
        is_fraction = terms[:, type_column] == FRACTION_OF_VALUE
        terms[is_fraction, amount_column] *= insured_values[is_fraction]
        terms[is_fraction, type_column] = AMOUNT
