"""A portfolio: its locations, their financial terms, and the groups that losses are reported for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tctoolkit.pipelines.loss.accounts import create_pass_through_account, read_accounts
from tctoolkit.pipelines.loss.exposure import Exposure, read_exposure
from tctoolkit.pipelines.loss.oed import factorize_keys, fold_name
from tctoolkit.pipelines.loss.terms import AccountTerms, LocationTerms
from tctoolkit.reading.tables import TableSource
from tctoolkit.runtime.arrays import IntArray
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.runtime.run_log import log_warning

_RESERVED_COLUMNS = (
    "storm_id",
    "year",
    "value",
    "ground_up_loss",
    "gross_loss",
    "aal_ground_up",
    "aal_gross",
)


@dataclass(frozen=True)
class Portfolio:
    """An exposure table joined with its accounts.

    Attributes
    ----------
    name : str
        The exposure's source, for messages.
    locations : DataFrame
        As `Vulnerability.build_curves` describes, in the order of the file.
    location_terms : LocationTerms
    account_terms : AccountTerms
    modelled_rows : ndarray
        The locations that cover wind, ordered by account.
    groups : DataFrame
        The distinct values of the `group_by` columns. Without any, it has one row and no column.
    group_index : ndarray of shape (location,)
    currency : str
        Empty if the files name none.
    skipped_row_count, skipped_value
        As in `Exposure`.
    """

    name: str
    locations: pd.DataFrame
    location_terms: LocationTerms
    account_terms: AccountTerms
    modelled_rows: IntArray
    groups: pd.DataFrame
    group_index: IntArray
    currency: str
    skipped_row_count: int
    skipped_value: float


def read_portfolio(
    exposure: TableSource,
    accounts: TableSource | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    skip_incomplete: bool = False,
    group_by: Sequence[str] = (),
) -> Portfolio:
    """Read and validate a portfolio. The parameters are those of `tctoolkit.loss`."""
    parsed = read_exposure(exposure, columns, skip_incomplete)
    context = parsed.table.table.context
    if accounts is None:
        account_terms, currency = create_pass_through_account(parsed), parsed.currency
    else:
        account_terms, currency = read_accounts(accounts, parsed)
    covered_rows = np.flatnonzero(parsed.covers_wind)
    if not len(covered_rows):
        raise context.create_error("no location covers wind: LocPerilsCovered needs WTC, WW1, WW2 or AA1")
    if uncovered_count := len(parsed.locations) - len(covered_rows):
        log_warning(f"{context.name}: locations that do not cover wind ({uncovered_count:,}) have no loss.")
    groups, group_index = _group_locations(parsed, group_by)
    return Portfolio(
        name=context.name,
        locations=parsed.locations,
        location_terms=parsed.terms,
        account_terms=account_terms,
        modelled_rows=covered_rows[np.argsort(account_terms.account_index[covered_rows], kind="stable")],
        groups=groups,
        group_index=group_index,
        currency=currency,
        skipped_row_count=parsed.skipped_row_count,
        skipped_value=parsed.skipped_value,
    )


def _group_locations(exposure: Exposure, group_by: Sequence[str]) -> tuple[pd.DataFrame, IntArray]:
    """Return the distinct combinations of the columns `group_by`, and the combination of each location."""
    table, locations = exposure.table.table, exposure.locations
    labels = {}
    for name in group_by:
        if (title := table.find_column(name)) is not None:
            labels[title] = table.get_text(title)[exposure.first_rows]
        elif (
            title := next((title for title in locations.columns if fold_name(title) == fold_name(name)), None)
        ) is not None:
            labels[title] = locations[title].to_numpy()
        else:
            raise create_unknown_name_error("group_by column", name, table.titles)
        if title in _RESERVED_COLUMNS:
            raise TctError(
                f"group_by={name!r}: the results have a column of that name; rename it in the exposure"
            )
    if not labels:
        return pd.DataFrame(index=[0]), np.zeros(len(locations), np.int64)
    group_index, first_rows = factorize_keys(*labels.values())
    return pd.DataFrame({title: values[first_rows] for title, values in labels.items()}), group_index
