//! Choosing the mutants of a large change.

use std::hint::black_box;

use loope_benches::{Result, Size, ensure, sample};
use loope_core::mutants::{ChangedFile, choose};

const FUNCTIONS_IN_A_FILE: usize = 100;

/// Every function gains a clause, so each has to be compared with what it was.
pub(crate) fn choice(size: &Size) -> Result {
    let function = |n: usize, clause: &str| {
        format!(
            "def fee_{n}(order):\n    \"\"\"What the order costs.\"\"\"\n    \
             if order.total >= {n}{clause}:\n        return 0\n    return order.total * 2\n"
        )
    };
    let text = |clause| String::from_iter((0..FUNCTIONS_IN_A_FILE).map(|n| function(n, clause)));
    let before = text("");
    let after = text(" or order.is_gift");
    let paths = Vec::from_iter((0..size.of(100)).map(|n| format!("shop_{n}.py")));
    let files = Vec::from_iter(paths.iter().map(|path| ChangedFile::new(path, &after, [&*before])));
    let ms = sample(|| {
        let chosen = choose(black_box(&files), 8);
        let undoes = chosen.first().is_some_and(|best| !best.to.contains("is_gift"));
        ensure(undoes, "the new clause was not dropped")
    })?;
    let lines = files.len() * after.lines().count();
    size.report(&format!("{lines} lines in {} changed files", files.len()), ms, "ms", None);
    Ok(())
}
