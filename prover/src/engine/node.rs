//! The proof of one node, whose witness is the verifier run on each child.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::keccak::turbo;
use proofhouse_protocol::Failure;
use proofhouse_protocol::algebra::{Weights, evaluate};
use proofhouse_protocol::commitment::Commitment;
use proofhouse_protocol::dimensions::{
    BIT_VARIABLES, CHILD_VARIABLES, CHILDREN, MATRIX_COLUMN_VARIABLES, MATRIX_ROW_VARIABLES, STEP_CONSTRAINT_VARIABLES,
    STEP_HASH_VARIABLES, STEP_OUTPUT_ROWS, STEP_PUBLIC_VARIABLES, STEP_WORD_VARIABLES,
};
use proofhouse_protocol::evaluator::{Assignment, Evaluator, Native};
use proofhouse_protocol::step::Step;
use proofhouse_protocol::transcript::{Challenger, Role};
use proofhouse_protocol::verify::Reader;
use proofhouse_protocol::verify::node::{self, Reading, output_claim};
use proofhouse_proving_kernels::{EqTerm, Passes, PieceSize, States, Witness, eq_rounds, sums_by_bit, weigh_words};

use super::layers::{self, Layer};
use super::merge;
use super::opening::{Committed, codes};
use super::sumcheck::{Table, accumulate, scaled};
use super::transposed::add_step;
use super::watch::{Interrupted, Watch};
use super::writer::Writer;

const WORDS: usize = 1 << STEP_WORD_VARIABLES;
const CONSTRAINTS: usize = 1 << STEP_CONSTRAINT_VARIABLES;
const HASHES: usize = 1 << STEP_HASH_VARIABLES;

/// The words of the step that verifies a child. They satisfy the step just if the child verifies.
pub(crate) fn replay(step: Step, child: &[u8]) -> Result<Vec<u64>, Failure> {
    let (tape, mut proof) = (step.tape(), Native(child));
    let (mut words, mut forms, mut hashes) = (vec![1], Vec::with_capacity(tape.ops.len()), tape.hashes.iter());
    for &(readable, assignment) in &tape.assignments {
        tape.extend_forms(&mut forms, readable as usize, |word| words[word].into());
        let form = |form: u32| forms[form as usize];
        match assignment {
            Assignment::Read => words.push(proof.read()?),
            Assignment::Constant(word) => words.push(word),
            Assignment::Product([a, b], limbs) => words.extend(&(form(a) * form(b)).0[..limbs.into()]),
            Assignment::Bits(word, count) => words.extend((0..count).map(|bit| form(word).0[0] >> bit & 1)),
            Assignment::Hash => {
                let (inputs, _) = hashes.next().expect("the tape lists each hash");
                words.extend(turbo::hash(&std::array::from_fn(|lane| form(inputs[lane]).0[0])));
            }
        }
    }
    proof.finish()?;
    words.resize(WORDS, 0);
    Ok(words)
}

/// What a node is proved from.
pub(crate) struct NodeWitness {
    step: Step,
    /// Those of each step that is not padding.
    words: Witness,
    /// The three sides of each of their constraints.
    sides: [Table; 3],
    inputs: States,
    /// The message that the node starts with.
    pub statement: Vec<u64>,
}

impl NodeWitness {
    /// The witness with these words for its first steps.
    pub fn new(backend: Backend, step: Step, steps: &[Vec<u64>]) -> Self {
        let (tape, mut sides) = (step.tape(), [(); 3].map(|()| vec![Gf192::ZERO; steps.len() * CONSTRAINTS]));
        let (mut inputs, mut forms) =
            (States::zeros(backend, steps.len() * HASHES), Vec::with_capacity(tape.ops.len()));
        for (index, words) in steps.iter().enumerate() {
            forms.clear();
            tape.extend_forms(&mut forms, tape.ops.len(), |word| words[word].into());
            for (side, table) in sides.iter_mut().enumerate() {
                let own = table[index * CONSTRAINTS..].iter_mut().zip(&tape.constraints);
                own.for_each(|(entry, constraint)| *entry = forms[constraint[side] as usize]);
            }
            for row in 0..HASHES {
                let (lanes, _) = &tape.hashes[row.min(tape.hashes.len() - 1)];
                inputs.set(index * HASHES + row, &lanes.map(|form| forms[form as usize].0[0]));
            }
        }
        let statement = statement(step, &Vec::from_iter(sides[2].chunks(CONSTRAINTS)));
        Self { step, words: steps.concat().into(), sides, inputs, statement }
    }
}

/// The statement for steps whose first constraints come to these public values.
fn statement(step: Step, public: &[&[Gf192]]) -> Vec<u64> {
    const CLAIM: usize = MATRIX_ROW_VARIABLES + MATRIX_COLUMN_VARIABLES;
    let words = |elements: &[Gf192]| Vec::from_iter(elements.iter().map(|element| element.0[0]));
    let mut statement =
        [vec![step as u64, (1 << public.len()) - 1], words(&public[0][1..2]), words(&public[0][3..7])].concat();
    for index in 0..CHILDREN {
        statement.extend(words(&public[index.min(public.len() - 1)][7..11]));
        let claim =
            public.get(index).map_or(vec![Gf192::ZERO; CLAIM + 1], |own| [&own[11..][..CLAIM], &own[2..3]].concat());
        statement.extend(claim.iter().flat_map(|element| element.0));
    }
    statement
}

fn commitment(role: Role) -> Commitment {
    if role == Role::Seal { node::SEAL } else { node::INNER }
}

/// What a node of this many steps, which takes a core this long, asks of its passes.
pub(crate) fn size(steps: usize, role: Role, seconds: f64) -> PieceSize<'static> {
    PieceSize { words: steps * WORDS, codes: codes(commitment(role)), chips: &[], rows: steps * HASHES, seconds }
}

/// Proves a node, or the seal.
pub(crate) fn prove(
    witness: NodeWitness,
    role: Role,
    passes: &dyn Passes,
    watch: Watch<'_>,
) -> Result<Vec<u8>, Interrupted> {
    Ok(prove_merge(prove_until_merge(witness, role, passes, watch)?, role)?)
}

pub(crate) fn prove_until_merge(
    witness: NodeWitness,
    role: Role,
    passes: &dyn Passes,
    watch: Watch<'_>,
) -> Result<Writer, Interrupted> {
    let NodeWitness { step, words, sides, inputs, statement } = witness;
    let (mut written, commitment) = (Writer::new(inputs.backend(), role), commitment(role));
    let writer = &mut written;
    writer.words(&statement);
    let committed = Committed::new(writer, passes, &words, commitment);
    let constraints = prove_constraints(writer, sides);

    let [bits, lanes, rows] =
        [BIT_VARIABLES, 2, STEP_HASH_VARIABLES + CHILD_VARIABLES].map(|count| writer.point(count));
    let (live, mut states) = (inputs.rows(), passes.permute(inputs, turbo::ROUNDS));
    let claim = output_claim(bits, &lanes, rows, Gf192::ZERO);
    let layer = Layer { columns: states.columns(&claim.rows), lanes: claim.lanes, bits: claim.bits, rows: claim.rows };
    let outputs = layer.claim();
    writer.elements(&[outputs.value]);
    let inputs = layers::prove(writer, &mut *states, layer, [turbo::ROUNDS, live], &|done| watch(0.2 + 0.3 * done))?;
    drop(states);

    let readings = [constraints, Reading::of_hashes(STEP_OUTPUT_ROWS, &outputs, 4), Reading::of_hashes(0, &inputs, 25)];
    let point = prove_readings(writer, step, words.words(writer.backend), readings);
    committed.open(writer, &point);
    passes.release();
    watch(0.7)?;
    Ok(written)
}

/// The verifier itself gives the claims to merge, so this fails if what is written so far does not verify.
pub(crate) fn prove_merge(mut writer: Writer, role: Role) -> Result<Vec<u8>, Failure> {
    let (_, _, claims) = node::verify_until_merge(&mut Reader::new(Native(&writer.proof), role), commitment(role))?;
    merge::prove(&mut writer, &claims);
    Ok(writer.proof)
}

fn prove_constraints(writer: &mut Writer, sides: [Table; 3]) -> Reading<Gf192> {
    let (backend, point) = (writer.backend, writer.point(STEP_CONSTRAINT_VARIABLES + CHILD_VARIABLES));
    let (constraint, step) = point.split_at(STEP_CONSTRAINT_VARIABLES);
    let public = sides[2].chunks(CONSTRAINTS).map(|own| evaluate(&own[..1 << STEP_PUBLIC_VARIABLES], constraint));
    let value = evaluate(&Vec::from_iter(public), step);

    let mut term = [EqTerm { weight: Gf192::ONE, tables: sides }];
    let (point, _) = writer.eq_sumcheck(value, &point, |respond| eq_rounds(backend, &mut term, &point, respond));
    let sides = term[0].tables.each_ref().map(|table| table[0]);
    writer.elements(&sides);
    Reading::of_constraints(&point, sides, &writer.point(3))
}

/// Brings the readings to one point of the committed bits. Returns its coordinates over the words.
fn prove_readings(writer: &mut Writer, step: Step, words: &[u64], readings: [Reading<Gf192>; 3]) -> Vec<Gf192> {
    let backend = writer.backend;
    let by_word = readings.each_ref().map(|reading| {
        let mut columns = vec![Gf192::ZERO; WORDS];
        add_step(step, &Weights::new(backend, std::slice::from_ref(&reading.rows)), 0, &mut columns);
        columns
    });
    let by_bit = |((reading, by_word), factor): ((Reading<Gf192>, &Table), Gf192)| {
        let weights = Weights::new(backend, &[reading.weights]).entries(0, 64 * CHILDREN);
        [scaled(backend, factor, &weights), sums_by_bit(backend, words, by_word, |sums| *sums).concat()]
    };
    let mut pairs = Vec::from_iter(readings.into_iter().zip(&by_word).zip(writer.point(3)).map(by_bit));
    let point = writer.bind(&mut pairs, BIT_VARIABLES + CHILD_VARIABLES);

    let ((bits, steps), mut weights) = (point.split_at(BIT_VARIABLES), Table::new());
    pairs.iter().zip(&by_word).for_each(|([factor, _], by_word)| accumulate(backend, &mut weights, factor[0], by_word));
    let mut pair = [[weights, weigh_words(backend, words, &eq_table(steps)[..words.len() / WORDS], &eq_table(bits))]];
    let word = writer.bind(&mut pair, STEP_WORD_VARIABLES);
    writer.elements(&pair[0].each_ref().map(|table| table[0]));
    [&word, steps].concat()
}
