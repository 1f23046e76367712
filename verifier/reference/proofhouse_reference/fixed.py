"""The check `matrix`. It is the only place that reads the chips' gates and the steps' forms.

No matrix is ever written out. Each column gets its entry of `v`, the XORs and forms run over F, and `u` weighs the rows.
"""

from collections.abc import Sequence

from .failure import check
from .field import mul, pack, times_y
from .layout import SLOT, Layout
from .matrices import Matrices, Step, items
from .merge import COLUMN_VARIABLES, ROW_VARIABLES
from .tensor import MatrixClaim

# Within a step.
HASH_VARIABLES = 13
CONSTRAINT_VARIABLES = 16
INPUT_ROWS = 0
OUTPUT_ROWS = 28 << HASH_VARIABLES
CONSTRAINT_ROWS = 1 << 18
STEP_ROW_COUNT = 1 << 19
# Within `M`, by a node's kind.
STEP_ROWS = (1 << 20, (1 << 20) + STEP_ROW_COUNT)


def _put(rows: list[int], first: int, values: list[int], which: Sequence[int]) -> None:
    rows[first : first + len(which)] = [values[i] for i in which]


def chips_rows(layout: Layout, columns: list[int]) -> list[int]:
    """`N` times `columns`."""
    rows = [0] * layout.row_count
    # One chip's regions lie in its own order, since they get narrower.
    wires_of = [[0] for _ in layout.chips]
    for region in layout.slot_regions:
        first = layout.committed + SLOT * region.first
        wires_of[region.chip] += columns[first : first + SLOT * region.width]

    # These three are numbered through the chips.
    ands = [0] * len(layout.ands)
    interactions = [0, 0]
    zeros = 0
    for chip, wires in zip(layout.chips, wires_of, strict=True):
        for s, stage in enumerate(chip.stages, start=-1):  # The layout's lists skip stage 0, which has no AND.
            if stage.ands:
                left, right = stage.ands[0::2], stage.ands[1::2]
                _put(rows, layout.operands[s] + ands[s], wires, left)
                _put(rows, layout.operands[s] + (1 << layout.and_variables[s]) + ands[s], wires, right)
                first = layout.ands[s] + ands[s]
                wires += columns[first : first + len(left)]
                ands[s] += len(left)
            for a, b in items(stage.xors, 2):
                wires.append(wires[a] ^ wires[b])

        _put(rows, layout.zeros + zeros, wires, chip.zeros)
        zeros += len(chip.zeros)

        for interaction in chip.interactions:
            index = interaction.pull << layout.interaction_variables | interactions[interaction.pull]
            interactions[interaction.pull] += 1
            first = layout.messages + 32 * index
            for w, i in enumerate(range(0, len(interaction.wires), 64)):
                rows[first + w] = pack([wires[wire] for wire in interaction.wires[i : i + 64]])
            rows[first + 31] = wires[interaction.presence]

    for region in layout.permutation_regions:
        for number, member in enumerate(region.members, start=region.first):
            permutation, wires = layout.chips[region.chip].permutations[member], wires_of[region.chip]
            _put(rows, layout.inputs + 64 * 32 * number, wires, permutation.inputs)
            _put(rows, layout.outputs + 64 * (32 * number + region.lanes.start), wires, permutation.outputs)
    return rows


def step_rows(step: Step, words: list[int]) -> list[int]:
    """The step's matrix times `words`."""
    forms: list[int] = []
    for operation, a, b in items(step.forms, 3):
        match operation:
            case 0:
                forms.append(0)
            case 1:
                forms.append(words[a])
            case 2:
                forms.append(words[a] ^ times_y(words[a + 1] ^ times_y(words[a + 2])))
            case 3:
                forms.append(forms[a] ^ forms[b])
            case 4:
                forms.append(mul(forms[a], step.constants[b]))

    rows = [0] * STEP_ROW_COUNT
    hashes = 1 << HASH_VARIABLES
    firsts = [INPUT_ROWS + lane * hashes for lane in range(21)] + [OUTPUT_ROWS + lane * hashes for lane in range(4)]
    for i, first in enumerate(firsts):
        which = list(step.hashes[i::25])
        _put(rows, first, forms, which + which[-1:] * (hashes - len(which)))
    for side in range(3):
        _put(rows, CONSTRAINT_ROWS + (side << CONSTRAINT_VARIABLES), forms, step.constraints[side::3])
    return rows


def check_chips_matrix(layout: Layout, claim: MatrixClaim) -> None:
    """A lone leaf's claim, on its own `N`."""
    check("matrix", claim.holds(chips_rows(layout, claim.columns(layout.column_count))))


def check_fixed_matrix(matrices: Matrices, claim: MatrixClaim) -> None:
    """A merge's claim, on `M`."""
    columns = claim.columns(1 << COLUMN_VARIABLES)
    rows = chips_rows(Layout(matrices.chips), columns)
    rows += [0] * ((1 << ROW_VARIABLES) - len(rows))
    for first, step in zip(STEP_ROWS, matrices.steps, strict=True):
        rows[first : first + STEP_ROW_COUNT] = step_rows(step, columns)
    check("matrix", claim.holds(rows))
