//! How many mutants there are, and where.

use super::{mutants, of_edit, of_new};
use crate::mutants::{ChangedFile, choose};

const FEE: &str =
    "def fee(amount):\n    if amount >= 100:\n        return 0\n    return amount * 2\n";

fn functions(names: &str) -> String {
    names
        .split(' ')
        .map(|name| format!("def {name}(n):\n    {name}_first(n)\n    {name}_second(n)\n"))
        .collect()
}

#[test]
fn a_new_function_gets_a_fault_in_its_branch_one_after_it_and_one_at_its_limit() {
    assert_eq!(
        of_new("calc.py", FEE),
        ["if False and (amount >= 100):", "return amount + 2", "if amount > 100:"]
    );
    let clamp = "def cap(n):\n    if n > 100:\n        n = 100\n    return n\n";
    assert_eq!(of_new("calc.py", clamp), ["if False and (n > 100):", "return None"]);
}

#[test]
fn a_mutant_tells_where_it_is_and_applies_only_to_its_own_lines() {
    let mutant = &mutants("src/calc.py", None, FEE)[1];
    assert_eq!((mutant.file.as_str(), mutant.line), ("src/calc.py", 4));
    assert_eq!(mutant.from, "return amount * 2");
    assert_eq!(mutant.function.as_deref(), Some("fee"));
    assert_eq!(mutant.apply(FEE), Some(FEE.replace('*', "+")));
    assert_eq!(mutant.apply(&FEE.replace('2', "3")), None);
    assert_eq!(mutant.apply("é"), None);
}

#[test]
fn a_byte_order_mark_tabs_and_windows_line_ends_stay() {
    let text = format!("\u{feff}{}", FEE.replace("    ", "\t").replace('\n', "\r\n"));
    let mutant = &mutants("calc.py", None, &text)[1];
    assert_eq!(mutant.to, "return amount + 2");
    assert_eq!(mutant.apply(&text), Some(text.replace('*', "+")));
}

#[test]
fn each_file_and_then_each_function_gets_one_before_any_gets_two() {
    let many = functions("a b");
    let one = functions("c");
    let files = [ChangedFile::new("many.py", &many, []), ChangedFile::new("one.py", &one, [])];
    let chosen = Vec::from_iter(choose(&files, 5).into_iter().map(|it| it.from));
    assert_eq!(chosen, ["a_first(n)", "c_first(n)", "b_first(n)", "c_second(n)", "a_second(n)"]);
}

#[test]
fn a_merge_gets_faults_only_in_what_neither_side_had() {
    let ours = "def f():\n    ours()\n";
    let theirs = "def f():\n    theirs()\n";
    let merged = "def f():\n    ours()\n    theirs()\n    resolved()\n";
    let chosen = choose(&[ChangedFile::new("a.py", merged, [ours, theirs])], 8);
    assert_eq!(Vec::from_iter(chosen.iter().map(|it| &it.from)), ["resolved()"]);
}

#[test]
fn code_that_only_moved_gets_a_fault_only_if_there_is_no_other() {
    let old = "def f():\n    first()\n    second()\n";
    let indented = "def f():\n        first()\n        second()\n        third()\n";
    assert_eq!(Vec::from_iter(mutants("a.py", Some(old), indented).iter().map(|it| it.line)), [4]);
    assert_eq!(of_edit("a.py", old, "def f():\n    second()\n    first()\n"), ["pass"]);
}

#[test]
fn a_line_that_only_got_a_comment_gets_none() {
    let old = "def f():\n    first()\n";
    assert!(of_edit("a.py", old, "import os\ndef f():\n    first()  # noqa\n").is_empty());
}

#[test]
fn code_that_moved_to_another_file_gets_one_fault() {
    let moved = functions("a b");
    let files =
        [ChangedFile::new("from.py", "", [moved.as_str()]), ChangedFile::new("to.py", &moved, [])];
    assert_eq!(choose(&files, 8).len(), 1);
}

#[test]
fn a_stub_gets_a_fault() {
    assert_eq!(
        of_new("tax.py", "def vat(price):\n    raise NotImplementedError('TODO')\n"),
        ["pass"]
    );
    assert_eq!(of_new("tax.rs", "fn vat(price: u32) -> u32 {\n    todo!()\n}\n").len(), 1);
    assert_eq!(
        of_new("list.js", "function add(todo) {\n  todo.save();\n}\n"),
        ["if (false) { todo.save(); }"]
    );
}

#[test]
fn what_cannot_be_read_gets_none() {
    assert!(of_new("tax.py", "def vat(price:\n    return price / 5\n").is_empty());
    assert!(of_new("tax.js", "const a = b + 1; /* open").is_empty());
    assert!(of_new("tax.kt", "fun vat(price: Int) { return price / 5 }").is_empty());
}

#[test]
fn minified_deep_or_huge_text_gets_none() {
    assert!(of_new("a.js", &"if(a>b){c=d+1}".repeat(200)).is_empty());
    for (path, piece) in
        [("a.js", "("), ("a.js", "`${"), ("a.jsx", "<a b={"), ("a.rb", "\"#{"), ("a.sh", "$(")]
    {
        assert!(of_new(path, &piece.repeat(2000)).is_empty(), "{piece}");
    }
    assert!(of_new("a.py", &"total += 1\n".repeat(200_000)).is_empty());
}

#[test]
fn each_new_branch_gets_a_fault_and_too_few_places_are_spread_over_them() {
    let branches =
        String::from_iter((0..5).map(|it| format!("    if a.is_{it}:\n        n -= {it}\n")));
    let text = format!("def price(a, n):\n{branches}    else:\n        n = g(n)\n    return n\n");
    let lines = |most| {
        let chosen = choose(&[ChangedFile::new("a.py", &text, [])], most);
        Vec::from_iter(chosen.iter().map(|it| it.line))
    };
    assert_eq!(lines(3), [2, 10, 6]);
    assert_eq!(lines(8), [2, 10, 6, 4, 8, 13]);
}
