//! Lists the faults that Loope would put into a change. Uses `loope-core` alone.
//!
//! Without arguments it reads a sample. Name a source file of yours, and a copy of what it was
//! before unless it is new:
//!
//! ```sh
//! git show HEAD:src/tax.py > /tmp/before
//! cargo run -p loope-examples --example mutants -- src/tax.py /tmp/before
//! ```

use std::fs;

use loope_core::mutants::{ChangedFile, choose, has_code_changes};

const BEFORE: &str = "\
def fee(amount):
    return amount * 2
";

const AFTER: &str = "\
def fee(amount, is_member=False):
    if amount >= 100:
        return 0
    return amount * 2 - discount(is_member)
";

fn main() -> std::io::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let Some(path) = arguments.next() else {
        list(ChangedFile::new("shop.py", AFTER, [BEFORE]));
        return Ok(());
    };
    let text = fs::read_to_string(&path)?;
    let before = arguments.next().map(fs::read_to_string).transpose()?;
    list(ChangedFile::new(&path, &text, before.as_deref()));
    Ok(())
}

fn list(file: ChangedFile) {
    if !has_code_changes(&file) {
        println!("The change is only in comments, layout, types or inline tests.");
    }
    // To try one, write `mutant.apply(file.text)` to a copy of the project and run its tests.
    for mutant in choose(&[file], 8) {
        println!("{}:{}", mutant.file, mutant.line);
        println!("  from {:?}", mutant.from);
        println!("  to   {:?}", mutant.to);
    }
}
