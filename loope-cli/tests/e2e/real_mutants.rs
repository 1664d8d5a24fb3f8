//! A caught and a missed mutant under each test runner that Loope knows, and in each language.
//!
//! With the runners on `PATH` (see `.ci/run`):
//! `cargo test -p loope-cli --test e2e real_mutants -- --ignored`.
//!
//! In each project the work adds functions. A test holds `twice`, and none holds `thrice`.
//! Some also have `fourfold`, which is checked as the file is built or loaded.

use serde_json::json;

use crate::lab::Lab;
use crate::real_tools::{GRADLE_BUILD, java_lab, maven_lab};

const IGNORED: (&str, &str) = (
    ".gitignore",
    "__pycache__/\n.pytest_cache/\ntarget/\nCargo.lock\nnode_modules/\n.gradle/\nbuild/\nout/\n",
);

/// `files` begins with the source file, as the work leaves it.
fn tries_mutants(files: &[(&str, &str)], check: &str) {
    tries_mutants_in(&Lab::with_toolchains(&[files, &[IGNORED]].concat()), files[0].0, check);
}

fn tries_mutants_in(lab: &Lab, source: &str, check: &str) {
    let work = lab.read(source);
    // The lines that check `fourfold` or export the functions get no mutant, since the base has them.
    let is_old = |line: &&str| line.contains("28") || line.contains("export");
    let base: String = work.split_inclusive('\n').filter(is_old).collect();
    lab.commit(&[(source, &base)]);
    lab.write("../state/work", &work);
    lab.agent("claude", &[&format!("cat $state/work >{source}; say Done.")]);

    let has_fourfold = work.contains("n * 4");
    let most = if has_fourfold { "3" } else { "2" };
    let flags = ["--mutants", most, "--max-iters", "1", "--no-fresh-clone", "--no-baseline"];
    let args = [&["run", "--verify-cmd", check], &flags[..], &["Add them"]].concat();
    let ended = lab.loope(&args).exits(0);
    println!("{}{}", ended.err, ended.out);

    let mutants = &lab.record()["mutants"];
    let missed = mutants["missed"].as_array().unwrap().iter();
    let missed: Vec<_> = missed.map(|it| json!([it["file"], it["line"]])).collect();
    let line = 1 + work.lines().position(|line| line.contains("* 3")).unwrap();
    assert_eq!(missed, [json!([source, line])], "{mutants}");
    assert_eq!(mutants["caught"], 1, "{mutants}");
    // The fallback of such a mutant is invalid too, if there is time to try it.
    assert_eq!(mutants["invalid"] != 0, has_fourfold, "{mutants}");
    assert_eq!(lab.result(source), work.trim());
    assert_eq!(lab.read(source), base);
}

const PYTHON: [(&str, &str); 3] = [
    (
        "calc.py",
        "def twice(n):\n    return n * 2\n\ndef thrice(n):\n    return n * 3\n\n\
         def fourfold(n):\n    return n * 4\n\nassert fourfold(7) == 28\n",
    ),
    (
        "test_calc.py",
        "import calc, unittest\n\nclass Calc(unittest.TestCase):\n    def test_twice(self):\n        \
         self.assertEqual(calc.twice(7), 14)\n",
    ),
    ("settings.py", "SECRET_KEY = 'k'\n"),
];

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    tries_mutants(&PYTHON, "pytest");
}

#[test]
#[ignore = "needs python3"]
fn unittest() {
    tries_mutants(&PYTHON, "python3 -m unittest");
}

#[test]
#[ignore = "needs django"]
fn django() {
    tries_mutants(&PYTHON, "python3 -m django test --settings settings");
}

const JAVASCRIPT: &str = "function twice(n) {
  return n * 2;
}
function thrice(n) {
  return n * 3;
}
function fourfold(n) {
  return n * 4;
}
if (fourfold(7) !== 28) throw new Error('wrong');
module.exports = { twice, thrice };
";

/// `imports` brings `it`.
fn javascript(imports: &str, check: &str) {
    let tests = format!(
        "{imports}\nconst calc = require('../calc.js');\n\
         it('doubles', () => require('assert').equal(calc.twice(7), 14));\n"
    );
    let files = [("calc.js", JAVASCRIPT), ("test/calc.test.js", &tests), ("package.json", "{}")];
    tries_mutants(&files, check);
}

#[test]
#[ignore = "needs node"]
fn node_test() {
    javascript("const { it } = require('node:test');", "node --test");
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    javascript("", "jest");
}

#[test]
#[ignore = "needs mocha"]
fn mocha() {
    javascript("", "mocha");
}

#[test]
#[ignore = "needs vitest"]
fn typescript_under_vitest() {
    let source = JAVASCRIPT.replace("(n)", "(n: number): number");
    let source = source.replace("module.exports =", "export");
    let tests =
        "import { twice } from './calc';\nit('doubles', () => expect(twice(7)).toBe(14));\n";
    let files = [("calc.ts", &*source), ("calc.test.ts", tests), ("package.json", "{}")];
    tries_mutants(&files, "vitest run --globals");
}

const RUST: [(&str, &str); 3] = [
    (
        "src/lib.rs",
        "pub fn twice(n: i32) -> i32 {\n    n * 2\n}\npub fn thrice(n: i32) -> i32 {\n    n * 3\n}\n\
         pub const fn fourfold(n: i32) -> i32 {\n    n * 4\n}\n\
         const _: () = assert!(fourfold(7) == 28);\n",
    ),
    ("tests/calc.rs", "#[test]\nfn doubles() {\n    assert_eq!(calc::twice(7), 14);\n}\n"),
    ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n"),
];

#[test]
#[ignore = "needs cargo"]
fn cargo_test() {
    tries_mutants(&RUST, "cargo test");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    tries_mutants(&RUST, "cargo nextest run");
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let source = "package calc
func Twice(n int) int {
	return n * 2
}
func Thrice(n int) int {
	return n * 3
}
func Fourfold(n int) int {
	return n * 4
}
func init() { if Fourfold(7) != 28 { panic(1) } }
";
    let tests = "package calc\nimport \"testing\"\n\
                 func TestDoubles(t *testing.T) { if Twice(7) != 14 { t.Fail() } }\n";
    // Its tests pass also when the other package does not load.
    let other = "package other\nimport \"testing\"\nfunc TestOther(t *testing.T) {}\n";
    let files = [
        ("calc.go", source),
        ("calc_test.go", tests),
        ("other/other_test.go", other),
        ("go.mod", "module calc\n"),
    ];
    tries_mutants(&files, "go test ./...");
}

const JAVA: [(&str, &str); 3] = [
    (
        "src/main/java/Calc.java",
        "class Calc {\n  static int twice(int n) {\n    return n * 2;\n  }\n  \
         static int thrice(int n) {\n    return n * 3;\n  }\n}\n",
    ),
    (
        "src/test/java/CalcTest.java",
        "public class CalcTest { @org.junit.Test public void doubles() { \
         org.junit.Assert.assertEquals(14, Calc.twice(7)); } }\n",
    ),
    IGNORED,
];

#[test]
#[ignore = "needs Maven, and Debian's plugins for it"]
fn maven() {
    tries_mutants_in(&maven_lab(&JAVA), JAVA[0].0, "mvn --batch-mode --quiet test");
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn gradle() {
    let lab = java_lab(&[&JAVA[..], &[("build.gradle", GRADLE_BUILD)]].concat());
    tries_mutants_in(&lab, JAVA[0].0, "gradle test");
}

#[test]
fn shell_through_test_reports() {
    let source = "twice() {\n    echo $(($1 * 2))\n}\n\
                  thrice() {\n    echo $(($1 * 3))\n}\n";
    // It exits with 0 whatever happens, so only its report tells.
    let tests = r#"mkdir -p out
[ "$(. ./calc.sh; twice 7)" = 14 ] || failure='<failure/>'
echo "<testsuite name='calc'><testcase name='doubles'>$failure</testcase></testsuite>" >out/a.xml
"#;
    let settings = ("loope.toml", "test_reports = ['out/*.xml']");
    tries_mutants(&[("calc.sh", source), ("tests/run.sh", tests), settings], "sh tests/run.sh");
}

/// make builds only what is newer than its product, so each mutant has to look new to it.
fn under_make(extension: &str, compiler: &str) {
    let source =
        "int twice(int n) {\n  return n * 2;\n}\nint thrice(int n) {\n  return n * 3;\n}\n";
    let tests = "int twice(int n);\nint main(void) { return twice(7) != 14; }\n";
    let source_file = format!("calc.{extension}");
    let test_file = format!("tests/test_calc.{extension}");
    let makefile = format!(
        "test: out/test\n\tout/test\nout/test: {source_file} {test_file}\n\
         \tmkdir -p out && {compiler} -o $@ $^\n"
    );
    tries_mutants(
        &[(&source_file, source), (&test_file, tests), ("Makefile", &makefile)],
        "make test",
    );
}

#[test]
#[ignore = "needs make and cc"]
fn c_under_make() {
    under_make("c", "cc");
}

#[test]
#[ignore = "needs make and g++"]
fn cpp_under_make() {
    under_make("cpp", "g++");
}

#[test]
#[ignore = "needs ruby"]
fn ruby() {
    let source = "def twice(n)\n  n * 2\nend\n\ndef thrice(n)\n  n * 3\nend\n";
    let tests = "require 'minitest/autorun'\nrequire_relative '../calc'\n\n\
                 class CalcTest < Minitest::Test\n  def test_twice\n    assert_equal 14, twice(7)\n  end\nend\n";
    tries_mutants(&[("calc.rb", source), ("test/calc_test.rb", tests)], "ruby test/calc_test.rb");
}
