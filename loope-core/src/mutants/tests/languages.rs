//! Each language's faults, and what its lexer must see through.

use super::{mutants, of_new};

/// `prelude` is full of what looks like code and is none, and leaves the faults of `code` alone.
#[track_caller]
fn check(path: &str, prelude: &str, code: &str, faults: &[&str]) {
    assert_eq!(of_new(path, code), faults);
    let chosen = mutants(path, Some(prelude), &format!("{prelude}{code}"));
    assert_eq!(Vec::from_iter(chosen.iter().map(|it| &it.to)), faults, "after the prelude");
    assert!(chosen.iter().all(|it| it.function.as_deref() == Some("fee")), "{chosen:?}");
}

#[test]
fn python() {
    let prelude = r#"
a = r'\'' + """ ( " """ + f"{b["]"]} {{" + '#' # ) '
c = lambda d: {1: d}[1:] \
    or 0
match c:
    case {'e': 1}: pass
"#;
    let code = "async def fee(a: int = 1) -> int:\n    \"\"\">>> 1 + 1\"\"\"\n    for b in a:\n        add(b)\n    return a > 2\n";
    check("a.py", prelude, code, &["pass", "return a <= 2"]);
}

#[test]
fn javascript() {
    let prelude = r#"
const a = /[/'(]\//g.test(`${b ? `}` : '`'} (`) / 2 / c // '
const d = <a href="}" {...e}>it's (1 {f > 1 ? <b/> : <>"</>}</a>
if (g)
  h()
"#;
    let code = "const fee = (a) => {\n  if (a.free) return 0\n  bill(a)\n  return a.sum * 2\n}\n";
    check(
        "a.js",
        prelude,
        code,
        &["if (false && a.free) return 0", "if (false) { bill(a) }", "return a.sum + 2"],
    );
}

#[test]
fn typescript() {
    let prelude =
        "const a = <T,>(b: T): Array<T> => [b!];\ntype C<D> = D extends 1 ? true : false;\n";
    let code = "class A {\n  rate?: 1 | 2;\n  fee<T>(a: Map<T, 3>): number {\n    return size<T, 4>(a as 5);\n  }\n}\n";
    check("a.ts", prelude, code, &["return undefined as never;"]);
    check("a.tsx", prelude, code, &["return undefined as never;"]);
    check(
        "a.ts",
        "",
        "const fee = async <T>(a: T) => {\n  await bill(a);\n};\n",
        &["if (false) { await bill(a); }"],
    );
}

#[test]
fn code_inside_jsx() {
    let code = "function fee(a) {\n  return (\n    <p>1 + 1 {a.sum + 2}</p>\n  );\n}\n";
    check("a.jsx", "", code, &["<p>1 + 1 {a.sum - 2}</p>"]);
}

#[test]
fn rust() {
    let prelude = r##"
/* /* nested */ ( */
fn a<'b>(c: &'b str) -> char { d(r#"" ("#, b'"', '\'', '{', "
"); 'e: loop { break 'e 'é' } }
"##;
    let code = "fn fee<T: A + B>(a: Vec<T>) -> Result<Option<u8>, E> {\n    let b = Bill { a };\n    if let Some(c) = b.c {\n        send(c)?;\n    }\n    b.sum()\n}\n";
    check(
        "a.rs",
        prelude,
        code,
        &["if true { return Ok(None); } b.sum()", "if false { send(c)?; }"],
    );
}

#[test]
fn go() {
    let prelude =
        "//go:build unix\nvar a = map[string]struct{}{`\\`: {}, \"(\": {}}\nvar b = '\"'\n";
    let code = "func (s *Shop) fee(a []int) (Bill, error) {\n\tif n := len(a); n > 2 {\n\t\ts.count++\n\t}\n\treturn s.bill(a)\n}\n";
    check(
        "a.go",
        prelude,
        code,
        &[
            "if n := len(a); false && (n > 2) {",
            "if true { return *new(Bill), nil }; return s.bill(a)",
        ],
    );
}

#[test]
fn java() {
    let prelude = "class A { String b = \"\"\"\n \" ( \"\"\"; char c = '\"'; int[] d = {1}; }\n";
    let code = "class B {\n  @Override\n  public List<Bill> fee(int a) throws E {\n    Map<A, B> c = d();\n    total += a;\n    return bills(c);\n  }\n}\n";
    check(
        "B.java",
        prelude,
        code,
        &["if (false) { total += a; }", "if (true) { return null; } return bills(c);"],
    );
}

#[test]
fn c() {
    let prelude = "#include <a's.h>\n#define B(c) { \\\n  c + 1 /* ( \n */\nchar d = '\"';\n";
    let code = "static int *fee(int a)\n{\n    char * b = name(a);\n    if (a > 2)\n        return 0;\n    return find(b);\n}\n";
    check("a.c", prelude, code, &["if (0 && (a > 2))", "if (1) { return 0; } return find(b);"]);
}

#[test]
fn cpp() {
    let prelude = "auto a = R\"x( )\" { )x\"; long b = 1'000;\n";
    let code = "namespace shop {\nbool Till::fee(Bill&& a) const {\n  std::vector<int> b{1};\n  return has(b, a);\n}\n}\n";
    check("a.cpp", prelude, code, &["return !has(b, a);"]);
}

#[test]
fn ruby() {
    let prelude = r##"
=begin
if (
=end
a = <<~ONE + b(<<'TWO')
  it's end
ONE
  (
TWO
c = %w[( end] + d.split(/['(]/) + [:end, ?(, $', "#{e("}")}", f.class / 2, {if: 1}]
def g(h) = h
def q r = 1
end
i = if j then 1 else 2 end
while k do l { |m| m } end
case n
when 1 then o
else p
end
"##;
    let code = "def self.fee(a)\n  return 0 if a.free?\n  a.each do |b|\n    bill b\n  end\nend\n";
    check("a.rb", prelude, code, &["return 0 if false && a.free?", "nil"]);
    check("a.rb", "", "def fee(a)\n  bill if(a)\nend\n", &["bill if false && (a)"]);
    check("a.rb", "", "def fee\n  bill if due? @a\nend\n", &["bill if false && (due? @a)"]);
}

#[test]
fn shell() {
    let prelude = r#"#!/usr/bin/env bash
a="$(b ")" '"')${c#*(}" # it's
cat <<-'END'
	fi (
	END
for g do if { h; } || i; then j; fi; done
case $# in
  (1|2) echo done ;;
  *) d=(e f)
esac
"#;
    let code = "fee() {\n  if [ \"$1\" -ge 100 ]; then\n    echo 0\n  else\n    sum=$(($1 * 2))\n  fi\n}\n";
    check("a.sh", prelude, code, &["if false; then", "sum=$(($1 + 2))"]);
    assert_eq!(of_new("bin/fee", "#!/bin/sh\nsum=1\nprintf %s $sum\n"), [":", "sum=2"]);
}
