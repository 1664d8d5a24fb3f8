//! The fault that makes a function fail: as a fallback, and where no other can go.

use super::{mutants, of_edit, of_new};

/// The file with the fallback of its best mutant in it.
fn fallback(path: &str, old: Option<&str>, new: &str) -> Option<String> {
    let chosen = mutants(path, old, new);
    let fallback = chosen[0].fallback()?;
    assert_eq!(fallback.fallback(), None);
    fallback.apply(new)
}

#[test]
fn a_fallback_comes_after_what_has_to_be_first() {
    for (path, text, failure) in [
        (
            "a.py",
            "def f(a):\n    'Sends.'\n    ~g(a)\n",
            "if __name__:\n        raise RuntimeError\n    ",
        ),
        ("a.py", "def f(a):\r\n\t~g(a)\r\n", "if __name__:\r\n\t\traise RuntimeError\r\n\t"),
        ("a.py", "def f(a): ~g(a)\n", "assert not __name__; "),
        (
            "a.js",
            "class A extends B { constructor() { super(); ~g(); } }",
            "if (Number(1)) { throw new Error(); } ",
        ),
        (
            "A.java",
            "class A { A() { this(1); ~g(); } }",
            "if (true) { throw new IllegalStateException(); } ",
        ),
        (
            "a.rs",
            "fn f() { ~match a { 1 => { g(); } } }",
            "assert!(core::hint::black_box(false)); ",
        ),
        ("a.go", "func f() {\n\t~g()\n}\n", "if true { panic(0) }; "),
        ("a.c", "void f(void) { ~g(); }", "if (1) { __builtin_abort(); } "),
        ("a.rb", "def f\n  ~g 1\nend\n", "raise if __FILE__; "),
        ("a.sh", "f() {\n  ~echo 1\n}\n", "[ -z \"$$\" ] || exit 1; "),
    ] {
        assert_eq!(fallback(path, None, &text.replace('~', "")), Some(text.replace('~', failure)));
    }
}

#[test]
fn a_fallback_comes_just_before_the_change() {
    let old = "function f(a) {\n  g();\n  if (a) {\n    h(a + 1);\n  }\n}\n";
    let new = old.replace('+', "-");
    let faulty = new.replace("h(", "if (Number(1)) { throw new Error(); } h(");
    assert_eq!(fallback("a.js", Some(old), &new), Some(faulty));
}

#[test]
fn there_is_no_fallback_outside_of_functions_or_in_a_const_fn() {
    assert_eq!(fallback("a.py", None, "g(a)\n"), None);
    assert_eq!(fallback("a.rs", None, "const fn f(a: u8) -> u8 { a + 1 }"), None);
}

#[test]
fn an_empty_stub_fails_unless_it_is_never_meant_to_run() {
    for body in ["pass", "'Soon.'\n    ...  # TODO", "# TODO\n    return None"] {
        let chosen = mutants("a.py", None, &format!("def vat(price):\n    {body}\n"));
        assert!(chosen[0].to.contains("raise RuntimeError"), "{body}");
        assert_eq!(chosen[0].fallback(), None);
    }
    for text in [
        "def vat(price): ...\n",
        "@overload\ndef vat(price):\n    pass\n",
        "class A(Protocol):\n    def vat(self):\n        pass\n",
        "class A:\n    @abc.abstractmethod\n    def vat(self):\n        pass\n",
    ] {
        assert_eq!(of_new("a.py", text), [""; 0], "{text}");
    }
}

#[test]
fn a_function_that_deletes_fails_before_its_change() {
    let old = "def wipe(path):\n    log.info('a')\n    os.unlink(path)\n";
    let guarded = old.replace("    os.", "    if path.is_link():\n        return\n    os.");
    assert_eq!(
        of_edit("a.py", old, &guarded),
        ["if __name__:\n        raise RuntimeError\n    if path.is_link():"]
    );
    assert!(of_edit("a.py", old, &old.replace("'a'", "'b'")).is_empty());
}

#[test]
fn nothing_fails_where_a_handler_would_go_on_to_delete() {
    let old = "\
def root():
    return 'a'
def build():
    path = '/'
    try:
        path = root()
    finally:
        shutil.rmtree(path)
";
    assert!(of_edit("a.py", old, &old.replace("'a'", "find()")).is_empty());
    assert!(of_edit("a.py", old, &old.replace("= root()", "= root() / 'b'")).is_empty());
    let old = "func f() {\n\tdefer func() { os.RemoveAll(a) }()\n\ta = g(1)\n}\n";
    assert!(of_edit("a.go", old, &old.replace('1', "2")).is_empty());
}

#[test]
fn a_shell_library_gets_faults_in_the_functions_that_have_no_part_in_deleting() {
    let library = "\
base() {
  echo out
}
place() {
  echo \"$(base)/a\"
}
tidy() {
  rm -rf \"$(place)/$depth\"
}
deepen() {
  depth=1
}
fee() {
  echo 2
}
";
    assert_eq!(Vec::from_iter(mutants("a.sh", None, library).iter().map(|it| it.line)), [14]);
    assert!(of_new("a.sh", &format!("{library}trap tidy EXIT\n")).is_empty());
}
