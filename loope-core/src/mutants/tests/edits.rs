//! The best fault in an edited statement undoes what the edit added.

use super::of_edit;

/// The best fault, where `old` became `new` at the `@` in `frame`.
fn best(path: &str, frame: &str, old: &str, new: &str) -> String {
    let faults = of_edit(path, &frame.replace('@', old), &frame.replace('@', new));
    faults.into_iter().next().unwrap_or_default()
}

fn python(old: &str, new: &str) -> String {
    best("a.py", "def f(a, b):\n    @\n    done(a, b)\n", old, new)
}

#[test]
fn what_an_edit_added_or_swapped_is_taken_back() {
    for (old, new) in [
        ("return a > 0", "return a > 0 and b"),
        ("return a > 0", "return a is not None and a > 0"),
        ("return a > 0", "return a >= 0"),
        ("return a.c and b", "return a.c and b and not a.d"),
        ("return 41", "return 42"),
        ("send(a)", "send(a, retry=True)"),
        ("send(a, 'utf-8')", "send(a, 'latin-1')"),
        ("send(a)", "send(b)"),
        ("name = a", "name = a.strip()"),
        ("name = a", "name = quote(a)"),
        ("last = len(a)", "last = len(a) - 1"),
        ("send(of(1), of(2), of(3))", "send(of(1), of(2, b), of(3))"),
        ("return a and f(b)", "return a and f(b).strip()"),
        ("kinds = ['a', 'b']", "kinds = ['a', 'b', 'c']"),
    ] {
        assert_eq!(python(old, new), old, "from {new}");
    }
}

#[test]
fn a_refactoring_is_not_taken_back_and_still_gets_a_fault() {
    assert_eq!(python("return 2 * a", "return a + a"), "return a - a");
    assert_eq!(python("send(a, 1)", "send(a, size=1)"), "pass");
}

#[test]
fn a_number_that_is_spelled_out_is_broken_and_not_put_back() {
    assert_eq!(python("return 1", "return 2 - 1"), "return 2 + 1");
    assert_eq!(python("return a", "return a - 1"), "return a");
}

#[test]
fn a_renamed_local_gets_none() {
    let old = "def f(x):\n    y = x * 3\n    return g(y - x)\n";
    assert!(of_edit("a.py", old, &old.replace('x', "weight").replace('y', "cost")).is_empty());
    assert!(!of_edit("a.py", old, &old.replace('g', "h")).is_empty());
    assert!(!of_edit("a.py", old, "def f(a):\n    b = a * 3\n    return g(a - b)\n").is_empty());
}

#[test]
fn a_new_branch_is_never_taken_and_a_new_guard_of_old_code_always() {
    assert_eq!(python("send(a)", "if b:\n        raise Refused()\n    send(a)"), "if False and b:");
    assert_eq!(python("send(a)", "if b:\n        send(a)"), "if True or b:");
    assert_eq!(python("c = a", "c = a if a else b"), "c = a");
    assert_eq!(
        best("a.rb", "def f(a)\n  @\nend\n", "send(a)", "send(a) unless a.nil?"),
        "send(a) unless false && a.nil?"
    );
}

#[test]
fn old_code_comes_out_of_a_new_callback() {
    assert_eq!(
        best("a.js", "function f() {\n  @\n}\n", "next(1)", "later(() => { next(1) })"),
        "next(1)"
    );
}

#[test]
fn a_new_decorator_of_an_old_function_is_dropped() {
    let old = "def f():\n    g()\n";
    assert_eq!(of_edit("a.py", old, &format!("@needs_login(1 + 1)\n{old}")), [""]);
    assert!(of_edit("a.py", old, &format!("@typing.final\n{old}")).is_empty());
}

#[test]
fn a_new_allowance_for_null_is_taken_back() {
    assert_eq!(best("a.ts", "function f(a) {\n  @\n}\n", "g(a.b)", "g(a?.b)"), "g(a.b)");
}

#[test]
fn a_new_handler_passes_the_error_on() {
    let handled = "try:\n        send(a)\n    except OSError:\n        return None";
    assert_eq!(python("send(a)", handled), "raise; return None");
}

#[test]
fn an_argument_on_a_line_of_its_own_is_dropped() {
    let old = "send(\n        a,\n    )";
    let new = "send(\n        a,\n        copy=b,\n    )";
    assert_eq!(
        of_edit("a.py", &format!("def f():\n    {old}\n"), &format!("def f():\n    {new}\n")),
        [""]
    );
}

#[test]
fn where_types_are_checked_a_dropped_clause_keeps_its_names_in_use() {
    let frame = "func f(a int) bool {\n\tok := g()\n\treturn @\n}\n";
    assert_eq!(best("a.go", frame, "a > 0", "a > 0 && ok"), "return a > 0 && (true || ok)");
}

#[test]
fn a_new_arm_of_a_match_never_matches() {
    let frame = "fn f(a: u8) -> u8 {\n    match a {\n@        _ => 0,\n    }\n}\n";
    assert_eq!(best("a.rs", frame, "", "        1 => 7,\n"), "1 if false => 7,");
}

#[test]
fn an_edit_of_a_type_a_message_or_a_version_gets_none() {
    assert_eq!(python("c: int = a + 1", "c: float = a + 1"), "");
    assert_eq!(python("raise Refused('no')", "raise Refused('not now')"), "");
    assert_eq!(python("need('click>=8.0')", "need('click>=8.1')"), "");
    assert_eq!(python("get(a, timeout=5)", "get(a, timeout=10)"), "");
}
