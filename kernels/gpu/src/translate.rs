//! Turns the proving passes, which are written in a part of WGSL, into the members of a C++ struct.
//!
//! In that part, the statements are already C++ but for `let` and `var`:
//!
//! - A function's header has a line to itself, and so does a whole struct.
//! - Every variable has an initial value and no stated type. A constructor takes no arguments.
//! - Conditions are in parentheses, and integer literals that meet a `u32` end in `u`.
//!
//! `cuda/proofs/dialect.h` has the few built-ins that the passes use. A `for` with constant bounds is unrolled, so that
//! the arrays that it indexes stay in registers. A `while` never is.

pub(crate) fn to_cpp(wgsl: &str) -> String {
    wgsl.lines().map(|line| line_to_cpp(line) + "\n").collect()
}

fn line_to_cpp(line: &str) -> String {
    if let Some(header) = line.strip_prefix("fn ") {
        let (name, rest) = header.split_once('(').expect("a function has parameters");
        let (parameters, rest) = rest.split_once(')').expect("its header is one line");
        let result = rest.strip_prefix(" -> ").map_or("void ", |result| result.trim_end_matches('{'));
        return format!("METHOD {result}{name}({}) {{", declarations(parameters).join(", "));
    }
    if let Some((name, fields)) = line.strip_prefix("struct ").and_then(|rest| rest.split_once(" { ")) {
        return format!("struct {name} {{ {}; }};", declarations(fields.trim_end_matches(" }")).join("; "));
    }
    let statement = line.trim_start();
    let indent = &line[..line.len() - statement.len()];
    let starts =
        [("let ", "const auto "), ("var ", "auto "), ("for (var ", "UNROLL for (auto "), ("while ", "ROLLED while ")];
    let changed = starts.iter().find_map(|(wgsl, cpp)| Some(format!("{indent}{cpp}{}", statement.strip_prefix(wgsl)?)));
    changed.unwrap_or_else(|| line.into())
}

/// Takes `a: T, b: U` to `T a` and `U b`.
fn declarations(list: &str) -> Vec<String> {
    list.split(", ").filter_map(|item| item.split_once(": ")).map(|(name, kind)| format!("{kind} {name}")).collect()
}
