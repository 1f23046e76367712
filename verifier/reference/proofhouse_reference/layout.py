"""Where a leaf's chips lie: their regions in the witness, and their sections in the chips' matrix `N`."""

from dataclasses import dataclass, replace

from .field import mul
from .matrices import Chip, Output
from .tables import Point, eq, eq_table, evaluate, shifted, variables

GROUP = 64
SLOT = 256


@dataclass(frozen=True)
class Region:
    """2ᵏ of one chip's slots, or of its permutations of one kind. `members` are their indices within the chip."""

    chip: int
    members: list[int]
    lanes: range = range(0)
    first: int = 0

    @property
    def width(self) -> int:
        return len(self.members)

    @property
    def k(self) -> int:
        return variables(self.width)


def _cut(chip: int, members: list[int], lanes: range = range(0)) -> list[Region]:
    """By the binary digits of their count, the highest first."""
    regions = []
    while members:
        width = 1 << floor_log2(len(members))
        regions.append(Region(chip, members[:width], lanes))
        members = members[width:]
    return regions


def _order(regions: list[Region]) -> list[Region]:
    """The widest first. The sort is stable, so equal ones stay in the order of the chips and the kinds."""
    ordered, first = [], 0
    for region in sorted(regions, key=lambda region: -region.width):
        ordered.append(replace(region, first=first))
        first += region.width
    return ordered


def _end_to_end(sections: list[int]) -> tuple[list[int], int]:
    """Given each section's variables, its offset; and their whole length. The longest lies first."""
    offsets, end = [0] * len(sections), 0
    for i in sorted(range(len(sections)), key=lambda i: -sections[i]):
        offsets[i] = end
        end += 1 << sections[i]
    return offsets, end


def floor_log2(count: int) -> int:
    return count.bit_length() - 1


class Layout:
    """What follows from the chips alone. Whatever is listed by stage starts at stage 1."""

    def __init__(self, chips: list[Chip]) -> None:
        self.chips = chips
        slots, permutations = [], []
        for c, chip in enumerate(chips):
            slots += _cut(c, list(range(chip.slots)))
            for kind in Output:
                permutations += _cut(c, [i for i, p in enumerate(chip.permutations) if p.kind == kind], kind.lanes)
        self.slot_regions = _order(slots)
        self.permutation_regions = _order(permutations)

        pulls = [interaction.pull for chip in chips for interaction in chip.interactions]
        self.slot_variables = variables(sum(chip.slots for chip in chips))
        self.permutation_variables = variables(sum(len(chip.permutations) for chip in chips))
        self.interaction_variables = variables(max(pulls.count(False), pulls.count(True)))
        self.zero_variables = variables(sum(len(chip.zeros) for chip in chips))
        self.and_variables = [
            variables(sum(len(chip.stages[stage].ands) // 2 for chip in chips if stage < len(chip.stages)))
            for stage in range(1, max(len(chip.stages) for chip in chips))
        ]

        offsets, self.column_count = _end_to_end([8 + self.slot_variables, *self.and_variables])
        self.committed, *self.ands = offsets
        states = 6 + 5 + self.permutation_variables
        messages = 5 + self.interaction_variables + 1
        operands = [count + 1 for count in self.and_variables]
        offsets, self.row_count = _end_to_end([states, states, messages, self.zero_variables, *operands])
        self.inputs, self.outputs, self.messages, self.zeros, *self.operands = offsets

    def words(self, counts: list[int]) -> int:
        return SLOT * sum(region.width * counts[region.chip] for region in self.slot_regions)

    def rows(self, counts: list[int]) -> int:
        return GROUP * sum(region.width * counts[region.chip] for region in self.permutation_regions)

    def live(self, counts: list[int], y: Point) -> int:
        """Rows are live 512 at a time, so the lowest nine coordinates do not matter."""
        return evaluate([1] * (self.rows(counts) // 512 + 1), y[9:])

    def B(self, counts: list[int], r: Point, q: Point) -> list[int]:
        """For each region of slots."""
        return _place(self.slot_regions, counts, r[6:], q[8:])

    def R(self, counts: list[int], r: Point, y: Point) -> list[int]:
        """For each region of permutations."""
        within_group = eq(r[:6], y[:6])
        return [mul(placed, within_group) for placed in _place(self.permutation_regions, counts, r[6:], y[6:])]


def _place(regions: list[Region], counts: list[int], groups: Point, blocks: Point) -> list[int]:
    """For each region, Σ eq(groups, g)·eq(blocks[k..], start / 2ᵏ + g) over its chip's groups."""
    of_group = eq_table(groups)
    of_block = {k: eq_table(blocks[k:]) for k in {region.k for region in regions}}
    sums, start = [], 0
    for region in regions:
        sums.append(shifted(of_group, of_block[region.k], start >> region.k, counts[region.chip]))
        start += region.width * counts[region.chip]
    return sums


@dataclass(frozen=True)
class Shape:
    """The numbers of variables of a word, of an instance and of a row."""

    m: int
    h: int
    n: int

    @staticmethod
    def lone(layout: Layout, counts: list[int]) -> "Shape":
        """The least power of two above a number has as many variables as that number has bits."""
        return Shape(
            m=max(layout.words(counts).bit_length(), 12),
            h=max(max(counts).bit_length(), 3) + 6,
            n=max(layout.rows(counts).bit_length(), 9),
        )

    @property
    def log_inv_rate(self) -> int:
        """A leaf under a node has m = 24, and the rate of a lone leaf of that size."""
        return (8, 8, 7, 7, 6, 6, 5, 4, 3, 3, 3, 3, 2)[self.m - 12]

    def fits(self, other: "Shape") -> bool:
        return self.m <= other.m and self.h <= other.h and self.n <= other.n

    def count_bits(self, chip: Chip) -> int:
        """The most bits that the chip's count may have."""
        bits = min(self.m - 8 - floor_log2(chip.slots), self.h - 6)
        return min(bits, self.n - 6 - floor_log2(len(chip.permutations))) if chip.permutations else bits


UNDER_A_NODE = Shape(m=24, h=20, n=20)
