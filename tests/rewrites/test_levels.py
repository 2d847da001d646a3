from hypothesis import given
from hypothesis import strategies as st

from joinlab.rewrites.levels import ORDINARY_BUCKETS, SPARE_COPIES, plan_levels


def test_similar_lengths_and_a_few_long_ones_share_one_level():
    [level] = plan_levels({6: 100, 7: 900, 14: 3}, None, max_lanes=8)
    assert (level.width, level.longest, level.lanes) == (64, 2**14, 1)


def test_an_enormous_range_gets_a_level_of_its_own_split_into_lanes():
    narrow, wide = plan_levels({7: 1000, 64: 1}, None, max_lanes=8)
    assert (narrow.width, wide.width, wide.lanes) == (64, 2**63, 8)


def test_a_large_minority_of_short_ranges_keeps_narrow_buckets():
    assert [level.width for level in plan_levels({1: 400, 30: 600}, None, 8)] == [1, 2**29]


@given(
    st.dictionaries(st.integers(-999, 1002), st.integers(1, 10**9), min_size=1)
    | st.dictionaries(st.integers(0, 30), st.integers(1, 10**4), min_size=1),
    st.none() | st.floats(1e-300, 1e300),
)
def test_every_range_has_a_level_and_copies_stay_in_proportion(lengths, width):
    levels = plan_levels(lengths, width, max_lanes=800)
    copies = 0
    for exponent, n in lengths.items():
        level = next(level for level in levels if 2.0**exponent <= level.longest)
        buckets = 2.0**exponent / level.width + 2
        assert buckets <= SPARE_COPIES + 2
        copies += n * buckets * level.lanes
    total = sum(lengths.values())
    assert copies <= (ORDINARY_BUCKETS + 2) * total + len(levels) * max(total, SPARE_COPIES)
