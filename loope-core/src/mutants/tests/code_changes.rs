use crate::mutants::{ChangedFile, has_code_changes};

fn differs(path: &str, old: &str, new: &str) -> bool {
    has_code_changes(&ChangedFile::new(path, new, [old]))
}

#[test]
fn comments_layout_docstrings_and_inline_tests_are_no_code() {
    for (path, old, new) in [
        (
            "a.py",
            "def f():\n  g('a', 1)\n",
            "def f():\n    \"\"\"Calls g.\"\"\"\n\n    g(\n        \"a\",\n        1,\n    )  # once\n",
        ),
        ("a.js", "f(1)\ng(2)\n", "/** Two calls. */\r\nf(1);\r\ng(2);\r\n"),
        (
            "a.rs",
            "fn f() {}\n",
            "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn g() {}\n}\n",
        ),
        ("a.py", "a = b + c\n", "a = (\n    b + c\n)\n"),
        ("a.c", "#define A 1\n", "#define A 1 /* one */\n"),
        ("a.sh", "if a; then b; fi\n", "if a\nthen\n  b # c\nfi\n"),
        ("a.rb", "def f; g; end\n", "# Calls g.\ndef f\n  g\nend\n"),
    ] {
        assert!(!differs(path, old, new), "{new}");
    }
    assert!(!has_code_changes(&ChangedFile::new("__init__.py", "\"\"\"A package.\"\"\"\n", [])));
}

#[test]
fn layout_that_has_a_meaning_is_code() {
    for (path, old, new) in [
        ("a.py", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n"),
        ("a.py", "a = (1)\n", "a = (1,)\n"),
        ("a.py", "a = b + c * d\n", "a = (b + c) * d\n"),
        ("a.py", "a = 'b c'\n", "a = 'b  c'\n"),
        ("a.py", "a = '# b'\n", "a = '# c'\n"),
        ("a.js", "f(() => { a() }, () => {})\n", "f(() => {}, () => { a() })\n"),
        ("a.rs", "fn f() -> A { g() }\n", "fn f() -> A { g(); }\n"),
        ("a.go", "//go:embed a\nvar b string\n", "//go:embed c\nvar b string\n"),
        ("a.c", "#define A 1\n", "#define A 2\n"),
        ("a.c", "void f() { while (a); b(); }\n", "void f() { while (a) b(); }\n"),
        ("a.sh", "cat <<END\n# a\nEND\n", "cat <<END\n# b\nEND\n"),
        ("a.sh", "#!/bin/sh\na\n", "#!/bin/sh -e\na\n"),
    ] {
        assert!(differs(path, old, new), "{new}");
    }
}

#[test]
fn what_cannot_be_read_counts_as_code() {
    assert!(differs("a.kt", "// a\n", "// b\n"));
    assert!(differs("a.py", "", "def vat(price:\n"));
    assert!(differs("a.py", "def vat(price:\n", ""));
}

#[test]
fn a_merge_that_is_one_of_its_sides_changes_nothing() {
    assert!(!has_code_changes(&ChangedFile::new("a.py", "b()  # theirs\n", ["a()\n", "b()\n"])));
}

#[test]
fn types_unused_imports_and_the_version_are_no_code() {
    for (path, old, new) in [
        ("a.d.ts", "", "export function half(n: number): number;\n"),
        ("a.pyi", "", "def half(n: int) -> int: ...\n"),
        (
            "a.ts",
            "",
            "import { B } from './b';\nexport interface A { b: B }\nexport type C = { d: 1 } | 2;\n",
        ),
        (
            "a.ts",
            "function f(a, b = 1) { g(a) }",
            "function f(a: Map<A, B>, b: 1 = 1): void { g(a) }",
        ),
        (
            "a.py",
            "def f(a, b=1):\n    c = a\n",
            "from typing import Any\ndef f(a: Any, b: int = 1) -> None:\n    c: int = a\n",
        ),
        ("a.py", "import os\nfrom a import b, c\nc()\n", "from a import c\nc()\n"),
        ("a.js", "import { a, b } from 'c'\nb()\n", "import { b } from 'c'\nb()\n"),
        ("a.rs", "use a::{b, c};\nfn f() { c() }", "use a::c;\nfn f() { c() }"),
        ("a.py", "__version__ = '1.0'\n", "__version__ = '1.1rc1'\n"),
        ("setup.py", "setup(name='a', version='1.0')\n", "setup(name='a', version='1.1')\n"),
        ("a.rs", "const VERSION: &str = \"1.0\";", "const VERSION: &str = \"1.1\";"),
    ] {
        assert!(!differs(path, old, new), "{new}");
    }
}

#[test]
fn what_only_looks_like_them_is_code() {
    for (path, old, new) in [
        ("a.ts", "enum A { B }", "enum A { C, B }"),
        ("a.py", "def f(a: int = 1): pass\n", "def f(a: int = 2): pass\n"),
        ("a.py", "class A(Model):\n    b: int = 1\n", "class A(Model):\n    b: str = 1\n"),
        ("a.py", "@app.get('/')\ndef f(a: int): pass\n", "@app.get('/')\ndef f(a: str): pass\n"),
        ("a.py", "import os\nf'{os.sep}'.strip()\n", "f'{os.sep}'.strip()\n"),
        ("a.py", "from a import b\nb()\n", "from .a import b\nb()\n"),
        ("a.py", "", "import plugin\n"),
        ("__init__.py", "from a import b\n", ""),
        ("a.js", "import './polyfill'\n", ""),
        ("a.py", "MIN_VERSION = '1.0'\n", "MIN_VERSION = '1.1'\n"),
    ] {
        assert!(differs(path, old, new), "{old} to {new}");
    }
}
