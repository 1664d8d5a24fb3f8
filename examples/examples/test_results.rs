//! Says what a change did to the tests, by name. Uses `loope-core` alone.
//!
//! In the sample, `cargo test` exits with 0 after the change, and yet a test has stopped running.

use loope_core::suite::{self, Format, ReadError};

const BEFORE: &str = "     Running unittests src/lib.rs (target/debug/deps/cart-1f2e)

running 3 tests
test adds ... ok
test empties ... ok
test rounds ... FAILED

failures:
    rounds

test result: FAILED. 2 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out
";

const AFTER: &str = "     Running unittests src/lib.rs (target/debug/deps/cart-1f2e)

running 4 tests
test adds ... ok
test empties ... ignored
test rounds ... ok
test taxes ... ok

test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out
";

fn main() -> Result<(), ReadError> {
    // Any `BufRead` will do, such as a file or a child's pipe.
    let base = suite::read(Format::CargoTest, BEFORE.as_bytes())?;
    let work = suite::read(Format::CargoTest, AFTER.as_bytes())?;
    let difference = suite::compare(Some(&base), &work);

    // A runner that crashed reports no failing test, so look at how it ended first.
    assert_eq!(difference.endings.unfinished, 0);
    assert!(!difference.endings.failed_otherwise);

    println!("{} tests pass", difference.passed);
    println!("fixed: {:?}", difference.fixed.listed);
    println!("new: {:?}", difference.new.listed);
    println!("broken: {:?}", difference.broken.listed);
    println!("no longer run: {:?}", difference.missing().listed);
    assert_eq!(difference.fixed.listed, ["cart::rounds"]);
    assert_eq!(difference.missing().listed, ["cart::empties"]);
    Ok(())
}
