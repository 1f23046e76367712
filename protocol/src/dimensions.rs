//! The sizes that the format fixes. They are constants because a step's circuit depends on the size of the matrix that holds it.

pub(crate) const VERSION: u32 = 2;

/// The variables of a bit's place in a word, a lane or a group of instances.
pub const BIT_VARIABLES: usize = 6;
/// The variables of a word's place in a block of a leaf.
pub const BLOCK_VARIABLES: usize = 8;
/// The variables of a lane's place in a state.
pub const LANE_VARIABLES: usize = 5;
/// The variables of a word's place in a message on the bus.
pub const MESSAGE_VARIABLES: usize = 5;

/// The most children of a node, each of which one step verifies.
pub const CHILDREN: usize = 1 << CHILD_VARIABLES;
/// The variables of a step's place in a node.
pub const CHILD_VARIABLES: usize = 2;
/// The most levels of nodes, the seal among them.
pub const MAX_HEIGHT: usize = 16;

/// The variables of a word's place in a step.
pub const STEP_WORD_VARIABLES: usize = 18;
/// The variables of a hash's place in a step.
pub const STEP_HASH_VARIABLES: usize = 13;
/// The variables of a constraint's place in a step.
pub const STEP_CONSTRAINT_VARIABLES: usize = 16;
/// A step's first constraints, which say what it makes public, take this many variables.
pub const STEP_PUBLIC_VARIABLES: usize = 6;

/// The variables of a row of a step's matrix. Its rows are:
///
/// ```text
/// │ hashes' inputs, lane by lane │ … │ hashes' outputs │ left factors │ right factors │ products │
/// ```
pub const STEP_ROW_VARIABLES: usize = 19;
/// The first row of the hashes' outputs.
pub const STEP_OUTPUT_ROWS: usize = 28 << STEP_HASH_VARIABLES;
/// The first row of the constraints.
pub const STEP_CONSTRAINT_ROWS: usize = 32 << STEP_HASH_VARIABLES;

/// The variables of a row of the whole matrix. Its rows are:
///
/// ```text
/// │ the chips │ the step for leaves │ the step for nodes │
/// ```
pub const MATRIX_ROW_VARIABLES: usize = 21;
/// The first row of the steps.
pub const MATRIX_STEP_ROWS: usize = 1 << 20;
/// The variables of a column of the whole matrix. All three parts start at column 0.
pub const MATRIX_COLUMN_VARIABLES: usize = 19;
