//! WHIR: the words' extension at one point. Each fold is committed to, and the queries of the codeword before it join the claim.

use p3_binary_field::{Poly64, Poly192};
use p3_binary_pcs::whir::BinaryWhirDomain;
use p3_merkle_tree::PrunedMerklePaths;
use p3_multilinear_util::poly::Poly;
use p3_sumcheck::constraints::Statements;
use p3_sumcheck::layout::{Layout, SuffixProver, Verifier};
use p3_sumcheck::{OpeningBatch, TableShape};
use p3_whir::transcript::WhirProverTranscript;
use p3_whir::{
    PcsProof, QueryOpenings, RoundConfig, SharedProofOpening, WhirDomain, WhirProof, WhirQueryPoint, WhirRoundProof,
    WhirShape,
};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_protocol::commitment::{Config, Merkle};
use proofhouse_protocol::plonky3::{from_plonky3, opening_point, to_plonky3};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::weights::dot;
use proofhouse_proving_kernels::{End, OpeningPasses, Outer, Table, mirrored};
use rayon::prelude::*;

use super::super::products::Products;
use super::messages::{Rounds, Sumcheck, commit, own_point, reversed};

type Transcript<'a> = WhirProverTranscript<'a, Challenger, Poly64, Poly192>;
/// Plonky3's record of the first claims. It is the verifier's, which absorbs just what its prover does.
type Claims = Verifier<Poly64, Poly192>;

/// The words' extension at a point.
struct Evaluation {
    point: Vec<Gf192>,
    /// With all bound but the variables of the first fold.
    row: Vec<Gf192>,
    value: Poly192,
}

pub(super) fn prove(
    passes: &mut dyn OpeningPasses,
    config: &Config,
    point: &[Gf192],
    challenger: &mut Challenger,
) -> PcsProof<Poly64, Poly192, Merkle> {
    let fold = config.round_folding_factor(0);
    let mut claims = Claims::new(&[TableShape::new(point.len(), 1)], SuffixProver::<Poly64, Poly192>::strategy());
    let mut evaluations = vec![Evaluation::new(passes, point.to_vec(), fold)];
    for _ in 0..config.commitment_ood_samples() {
        let sample = evaluations.push_mut(Evaluation::new(passes, next_sample(&claims, challenger), fold));
        claims.add_virtual_eval(sample.value, challenger);
    }
    let (column, value) = (OpeningBatch::new(vec![0], vec![]), OpeningBatch::new(vec![evaluations[0].value], vec![]));
    claims.add_claim_at(0, &column, &opening_point(point), &value, challenger).expect("one column has one value");

    let mut transcript = Transcript::new(challenger, WhirShape::new(config, 1));
    let initial_sumcheck = transcript.delegate_initial_fold(|challenger| {
        let mix = from_plonky3(claims.batching_challenge(challenger));
        first_fold(passes, &evaluations, mix, Sumcheck::new(challenger, fold))
    });
    let rounds = (0..config.n_rounds()).map(|round| prove_round(passes, config, round, &mut transcript)).collect();

    let last: Vec<_> = passes.values_at(&[]).into_iter().map(to_plonky3).collect();
    transcript.final_poly(&last);
    let final_pow_witness = transcript.query_pow(config.n_rounds());
    let final_openings = open(passes, config.n_rounds(), &transcript.query_indices(config.n_rounds()));
    let final_sumcheck =
        transcript.delegate_final_fold(|challenger| fold_values(passes, config.final_sumcheck_rounds(), challenger));
    transcript.finish();

    let whir = WhirProof {
        initial_ood_answers: evaluations[1..].iter().map(|sample| sample.value).collect(),
        initial_sumcheck,
        rounds,
        final_poly: Some(Poly::new(last)),
        final_pow_witness,
        final_openings,
        final_sumcheck,
    };
    PcsProof { whir, evals: vec![value] }
}

impl Evaluation {
    fn new(passes: &mut dyn OpeningPasses, point: Vec<Gf192>, fold: usize) -> Self {
        let (low, rest) = point.split_at(fold);
        let (middle, high) = rest.split_at(rest.len() - fold);
        passes.fold_words(End::Highest, high);
        let row = mirrored(&passes.values_at(&reversed(middle)));
        Self { value: to_plonky3(dot(&row, &eq_table(low))), point, row }
    }
}

/// The point outside the domain that the next claim will be at. Plonky3 draws it and absorbs its answer in one call, so this
/// makes that call on copies.
fn next_sample(claims: &Claims, challenger: &Challenger) -> Vec<Gf192> {
    let mut claims = claims.clone();
    claims.add_virtual_eval(Poly192::default(), &mut challenger.clone());
    let constraint = claims.constraint(Poly192::default());
    let [Statements::Eq(samples)] = constraint.statements() else { unreachable!("only samples have been claimed") };
    let (point, _) = samples.iter().last().expect("one was just added");
    own_point(point)
}

fn powers(base: Gf192) -> impl Iterator<Item = Gf192> {
    std::iter::successors(Some(Gf192::ONE), move |&power| Some(power * base))
}

/// Its rounds need only each evaluation's row. It leaves the first values and weights.
fn first_fold(passes: &mut dyn OpeningPasses, claims: &[Evaluation], mix: Gf192, mut sumcheck: Sumcheck<'_>) -> Rounds {
    let fold = claims[0].row.len().ilog2() as usize;
    let products = claims.iter().zip(powers(mix)).map(|(claim, power)| {
        [eq_table(&claim.point[..fold]).into_iter().map(|weight| power * weight).collect(), claim.row.clone()]
    });
    let ends = sumcheck.play(|respond| Vec::from_iter(products).rounds(fold, respond));
    let (rounds, challenges) = sumcheck.finish();
    passes.fold_words(End::Lowest, &challenges);
    let weights = claims.iter().zip(ends).flat_map(|(claim, [factor, _])| Outer::eq(factor, &claim.point[fold..]));
    passes.add_weights(&Vec::from_iter(weights));
    rounds
}

fn prove_round(
    passes: &mut dyn OpeningPasses,
    config: &Config,
    round: usize,
    transcript: &mut Transcript<'_>,
) -> WhirRoundProof<Poly64, Poly192, Merkle> {
    let (shape, fold) = (&config.round_parameters()[round], config.round_folding_factor(round + 1));
    let root = commit(passes, Table::Values, fold, shape.log_inv_rate);
    transcript.commitment(root.clone());

    let (mut samples, mut ood_answers) = (Vec::new(), Vec::new());
    for _ in 0..shape.ood_samples {
        let squares = std::iter::successors(Some(from_plonky3(transcript.ood_point())), |&last| Some(last * last));
        let point = samples.push_mut(Vec::from_iter(squares.take(shape.num_variables)));
        transcript.ood_answer(*ood_answers.push_mut(to_plonky3(passes.values_at(point)[0])));
    }
    let (pow_witness, queries) = (transcript.query_pow(round), transcript.query_indices(round));
    let openings = open(passes, round, &queries);

    // The claim so far keeps the power zero.
    let mut powers = powers(from_plonky3(transcript.round_batching())).skip(1);
    let mut weights =
        Vec::from_iter(samples.iter().zip(&mut powers).flat_map(|(point, power)| Outer::eq(power, point)));
    let queries = Vec::from_iter(queries.into_iter().zip(powers));
    weights.par_extend(queries.into_par_iter().map(|(row, power)| Outer::monomials(power, &query_point(shape, row))));
    passes.add_weights(&weights);
    let sumcheck = transcript.delegate_round_fold(|challenger| fold_values(passes, fold, challenger));
    WhirRoundProof { commitment: Some(root), ood_answers, pow_witness, openings, sumcheck }
}

fn fold_values(passes: &mut dyn OpeningPasses, variables: usize, challenger: &mut Challenger) -> Rounds {
    let mut sumcheck = Sumcheck::new(challenger, variables);
    sumcheck.play(|respond| passes.rounds(variables, respond));
    sumcheck.finish().0
}

/// The coordinates whose monomials are the code's basis polynomials at this row.
fn query_point(shape: &RoundConfig, row: usize) -> Vec<u64> {
    let (domain, variables) = (<BinaryWhirDomain>::default(), shape.num_variables);
    match WhirDomain::<_, Poly192>::query_point(&domain, shape.log_folded_domain_size, variables, row) {
        WhirQueryPoint::Multilinear(point) => point.iter().rev().map(|coordinate| coordinate.to_bits()).collect(),
        WhirQueryPoint::Univariate(_) => unreachable!("an additive domain gives coordinates"),
    }
}

/// Opens the codeword from before this round.
fn open(
    passes: &mut dyn OpeningPasses,
    round: usize,
    rows: &[usize],
) -> QueryOpenings<Poly64, Poly192, PrunedMerklePaths<u8, 32>> {
    let (symbols, sibling_hashes) = passes.open(rows);
    let (rows, proof) = (symbols.chunks(symbols.len() / rows.len()), PrunedMerklePaths { sibling_hashes });
    if round == 0 {
        let rows = rows.map(|row| row.iter().copied().map(Poly64::new).collect()).collect();
        QueryOpenings::Base(SharedProofOpening { rows, proof })
    } else {
        let rows = rows.map(|row| row.as_chunks().0.iter().map(|&limbs| to_plonky3(Gf192(limbs))).collect()).collect();
        QueryOpenings::Extension(SharedProofOpening { rows, proof })
    }
}
