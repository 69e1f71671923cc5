"""Financial terms. The expected values are worked by hand from the OED specification."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from tctoolkit import TctError
from tests.unit.pipelines.loss.portfolios import compute_gross, make_locations, run_loss

pytestmark = pytest.mark.usefixtures("registry")

COVERAGES = {"OtherTIV": 100, "ContentsTIV": 400, "BITIV": 500}  # losses of 500, 50, 200 and 250


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ({}, 1000),
        ({"LocDed1Building": 600}, 500),
        ({"LocDed3Contents": 0.1, "LocDedType3Contents": 1}, 980),
        ({"LocDed4BI": 0.1, "LocDedType4BI": 2}, 950),
        ({"LocDed5PD": 0.1, "LocDedType5PD": 2}, 850),
        ({"LocLimit2Other": 10, "LocLimit5PD": 600}, 850),
        ({"LocDed6All": 100, "LocLimit6All": 0.4, "LocLimitType6All": 2}, 800),
        ({"LocDed6All": 100, "LocLimit6All": 0.5, "LocLimitType6All": 1}, 500),
        ({"LocDed6All": 999, "LocDedCode6All": 2}, 1000),
        ({"LocDed6All": 1001, "LocDedCode6All": 2}, 0),
        ({"LocDed1Building": 30, "LocMinDed6All": 100}, 900),
        ({"LocDed1Building": 300, "LocMaxDed6All": 100}, 900),
        # A maximum deductible cannot restore a loss beyond an earlier limit.
        ({"LocDed1Building": 300, "LocLimit1Building": 250, "LocMaxDed6All": 100}, 750),
        # The loss above an earlier limit counts towards a minimum deductible.
        ({"LocLimit1Building": 420, "LocMinDed6All": 100}, 900),
        ({"LocDed6All": 100, "LocParticipation": 0.5}, 450),
        ({"LocDed6All": 100, "LocPeril": "QEQ"}, 1000),
    ],
)
def test_location_terms_match_hand_calculation(terms, expected):
    assert compute_gross(make_locations(**COVERAGES, **terms)) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        ({"PolDed6All": 0.05, "PolDedType6All": 2, "PolLimit6All": 700}, 650),
        ({"PolMinDed6All": 80}, 720),
        ({"PolMaxDed6All": 20}, 780),
        (
            {
                "PolNumber": ["1", "2"],
                "LayerAttachment": [0, 500],
                "LayerLimit": [500, 0],
                "LayerParticipation": [0.1, 0.5],
            },
            175,
        ),
        ({"LayerLimit": 500, "AccDed6All": 100, "AccParticipation": 0.5}, 200),
        ({"LayerLimit": 760, "AccMaxDed6All": 1}, 760),
        ({"PolNumber": ["1", "2"]}, 750),
        ({"PolPerilsCovered": "QQ1"}, 0),
        ({"PolPeril": ["QQ1;WW1", "OO1"], "PolDed6All": [50, 300], "LayerLimit": [0, 100]}, 700),
    ],
)
def test_policy_terms_match_hand_calculation(policies, expected):
    locations = make_locations([0.5, 0.3], LocDed6All=25)  # 475 and 275 after the deductibles
    assert compute_gross(locations, policies).sum() == pytest.approx(expected)


def test_nested_conditions_apply_in_priority_order():
    locations = make_locations(
        LocNumber=[1, 1, 2, 2, 3, 4], CondTag=["coast", "state", "coast", "state", "state", ""]
    )
    policies = {"CondTag": ["state", "coast"], "CondPriority": [2, 1], "CondLimit6All": [450, 400]}
    assert compute_gross(locations, policies) == pytest.approx([100, 100, 250, 500])


def test_conditions_apply_only_to_their_own_policy():
    policies = {
        "PolNumber": ["1", "2"],
        "CondTag": ["x", ""],
        "CondLimit6All": [100, 0],
        "LayerParticipation": 0.5,
    }
    assert compute_gross(make_locations(CondTag=["x", ""]), policies) == pytest.approx([300, 500])


def test_policy_restriction_excludes_untagged_locations_and_their_value():
    policies = {"CondTag": "x", "CondClass": 1, "PolDed6All": 0.1, "PolDedType6All": 2}
    assert compute_gross(make_locations(CondTag=["x", ""]), policies) == pytest.approx([400, 0])


def test_maximum_deductible_restores_loss_of_fully_deducted_locations():
    assert compute_gross(make_locations([0.1, 0.3], LocDed6All=500), {"PolMaxDed6All": 200}) == pytest.approx(
        [50, 150]
    )


def test_accounts_interleaved_in_file_stay_separate():
    locations = make_locations(AccNumber=["A", "B", "A"])
    assert compute_gross(locations, {"AccNumber": ["B", "A"], "LayerLimit": [100, 600]}) == pytest.approx(
        [300, 100, 300]
    )


@pytest.mark.parametrize(
    ("location_fields", "policies", "message"),
    [
        ({"LocDed6All": 5, "LocDedCode6All": 1}, None, "LocDedCode6All 1 is not supported"),
        ({"LocLimit6All": 5, "LocLimitCode6All": 1}, None, "LocLimitCode6All 1 is not supported"),
        ({"LocDed6All": 2, "LocDedType6All": 2}, None, "LocDed6All 2 must be a fraction"),
        ({"BIWaitingPeriod": 3}, None, "BIWaitingPeriod 3 is an OED term that is not supported"),
        ({"LocDed6All": 5, "IsAggregate": 1, "NumberOfBuildings": 9}, None, "IsAggregate"),
        ({}, {"PolDed1Building": 5}, "PolDed1Building 5 is an OED term"),
        ({}, {"LayerAggLimit": 5}, "LayerAggLimit 5 is an OED term"),
        ({}, {"StepTriggerType": 1}, "StepTriggerType"),
        ({}, {"LayerParticipation": 30}, "LayerParticipation 30 must be from 0 to 1"),
        ({}, {"LayerLimit": [5, 6]}, "row 2: this row repeats the PolNumber"),
        ({}, {"CondLimit6All": 5}, "CondTag '' is blank"),
        ({"AccNumber": "B"}, {}, "AccNumber 'B' has no row in accounts"),
        ({"LocCurrency": "USD"}, {"AccCurrency": "EUR"}, "AccCurrency 'EUR' differs from USD"),
        (
            {"LocNumber": [1, 1, 2], "CondTag": ["x", "y", "x"]},
            {"CondTag": ["x", "y"], "CondPriority": [1, 2], "CondLimit6All": 5},
            "CondTag 'x' overlaps",
        ),
    ],
)
def test_loss_refuses_terms_by_name(location_fields, policies, message):
    with pytest.raises(TctError, match=message):
        run_loss(make_locations(**location_fields), policies)


def create_beta(mean, variance_ratio):
    variance = variance_ratio * (4 * mean * (1 - mean)) ** 1.29 / 4
    concentration = mean * (1 - mean) / variance - 1
    return stats.beta(mean * concentration, (1 - mean) * concentration)


@pytest.mark.parametrize("mean", [0.002, 0.02, 0.3, 0.9])
def test_expected_gross_matches_integral_of_beta_distribution(mean):
    result = run_loss(make_locations(mean, LocDed6All=20, LocLimit6All=600), variance_ratio=0.3)
    expected = create_beta(mean, 0.3).expect(lambda ratio: min(1000 * ratio - 20, 600), lb=0.02)
    assert result.summary["aal_ground_up"] == pytest.approx(1000 * mean)
    assert result.summary["aal_gross"] == pytest.approx(expected, rel=0.01)


def test_sampled_account_matches_direct_simulation():
    means, rng = [0.002, 0.01, 0.05], np.random.default_rng(0)
    ground_up = sum(1000 * create_beta(mean, 0.3).rvs(400_000, rng) for mean in means)
    gross = compute_gross(
        make_locations(means), {"PolDed6All": 100, "LayerLimit": 300}, variance_ratio=0.3, samples=20_000
    )
    assert gross.sum() == pytest.approx(np.clip(ground_up - 100, 0, 300).mean(), rel=0.02)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.floats(0.001, 1), min_size=1, max_size=4),
    st.lists(st.integers(0, 900), min_size=6, max_size=6),
    st.sampled_from([0, 0.3]),
)
def test_gross_of_one_policy_is_between_zero_and_ground_up(means, amounts, variance_ratio):
    locations = make_locations(
        means, LocDed1Building=amounts[0], LocLimit1Building=amounts[1], LocMinDed6All=amounts[2]
    )
    policy = dict(zip(["PolMaxDed6All", "PolDed6All", "LayerLimit"], amounts[3:], strict=True))
    summary = run_loss(locations, policy, variance_ratio).summary
    assert 0 <= summary["aal_gross"] <= summary["aal_ground_up"] * (1 + 1e-6)
