//! Real tools, confined with no setting. It needs Landlock, the tools on `PATH`, and their registries.

use std::fs;

use crate::lab::{Lab, TASK};

/// The implementer's `turn` uses a tool, and so does `check`. The tool keeps its files in `cache`, which must
/// be in the steps' home and not in the user's.
fn works_in(lab: &Lab, (setup, turn, check): (&str, &str, &str), cache: &str) {
    lab.commit(&[("loope.toml", &format!("[workspace]\nsetup = {setup:?}"))]);
    lab.write("../home/.netrc", "");
    lab.write("../home/.cargo/credentials.toml", "");
    let of_the_user =
        || lab.program("find", &[&format!("../home/{cache}"), "-ls"]).output().unwrap().stdout;
    let before = of_the_user();
    lab.agent("claude", &[&format!("({turn}) >&2 && say Done.")]);

    let ended = lab.loope(&["run", "--verify-cmd", check, "--max-iters", "1", TASK]);
    let said = fs::read_to_string(lab.runs()[0].join("agents/01-implementer-claude/stderr.log"));
    let said = said.unwrap_or_default();
    let is_denied = said.to_lowercase().contains("denied");
    assert!(lab.record()["converged"] == true && !is_denied, "{}{}{said}", ended.err, ended.out);
    assert!(lab.steps_home().join(cache).read_dir().unwrap().next().is_some(), "{said}");
    assert!(before == of_the_user(), "the user's own {cache} has changed");
}

/// The same, for a user whose home folder is empty.
fn fetches_builds_and_tests(files: &[(&str, &str)], commands: (&str, &str, &str), cache: &str) {
    works_in(&Lab::with_toolchains(files), commands, cache);
}

/// The same, for a user who has run `check` before, so that the tool's folder is there already.
fn works_for_a_user_of_it(lab: &Lab, check: &str, cache: &str) {
    let own = lab.program("sh", &["-c", &format!("{check} && git clean -fdxq")]).output().unwrap();
    let said = [own.stdout, own.stderr].concat();
    assert!(own.status.success(), "{}", String::from_utf8_lossy(&said));
    works_in(lab, ("true", &format!("put notes.txt New; {check}"), check), cache);
}

#[test]
#[ignore = "needs cargo and its registry"]
fn cargo() {
    let manifest = "[package]\nname = 'shop'\nedition = '2021'\n";
    let files =
        [(".gitignore", "target\nCargo.lock\n"), ("Cargo.toml", manifest), ("src/lib.rs", "")];
    let turn = r##"cargo add itoa@1; put src/lib.rs '#[test] fn one() { assert_eq!(itoa::Buffer::new().format(1), "1"); }'; cargo test"##;
    fetches_builds_and_tests(&files, ("cargo fetch", turn, "cargo test"), ".cargo/registry");
}

fn javascript(tool: &str, cache: &str) {
    let files = [
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"scripts": {"test": "node test.js"}}"#),
        ("test.js", ""),
    ];
    let turn =
        format!(r#"{tool} add is-number@7; put test.js 'require("is-number")'; {tool} test"#);
    let setup = format!(
        "{tool} install {}",
        if tool == "npm" { "--no-package-lock" } else { "--no-lockfile" }
    );
    fetches_builds_and_tests(&files, (&setup, &turn, &format!("{tool} test")), cache);
}

#[test]
#[ignore = "needs npm and its registry"]
fn npm() {
    javascript("npm", ".npm/_cacache");
}

#[test]
#[ignore = "needs pnpm and its registry"]
fn pnpm() {
    javascript("pnpm", ".local/share/pnpm/store");
}

#[test]
#[ignore = "needs pip and its registry"]
fn pip() {
    let files = [("requirements.txt", "\n"), ("shop.py", "")];
    let turn = "put requirements.txt mccabe==0.7.0; put shop.py 'import mccabe'; python3 -m pip install -r requirements.txt; \
                python3 -m pip config --user set install.compile no";
    fetches_builds_and_tests(
        &files,
        ("python3 -m pip install -r requirements.txt", turn, "python3 shop.py"),
        ".config/pip",
    );
}

#[test]
#[ignore = "needs uv and its registry"]
fn uv() {
    let files = [
        (".gitignore", ".venv\nuv.lock\n"),
        ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
        ("shop.py", ""),
    ];
    let turn = "uv add mccabe==0.7.0; put shop.py 'import mccabe'; uv run python shop.py";
    fetches_builds_and_tests(&files, ("uv sync", turn, "uv run python shop.py"), ".cache/uv");
}

#[test]
#[ignore = "needs go, and python3 to make an archive"]
fn go() {
    // A folder stands in for Go's proxy.
    let proxy = tempfile::tempdir().unwrap();
    let publish = "mkdir -p example.test/six/@v example.test/six@v1.0.0; cd example.test
        echo 'module example.test/six' | tee six/@v/v1.0.0.mod >six@v1.0.0/go.mod
        echo 'package six; const Six = 6' >six@v1.0.0/six.go; echo '{\"Version\": \"v1.0.0\"}' >six/@v/v1.0.0.info; cd ..
        python3 -c 'import glob, zipfile; z = zipfile.ZipFile(\"example.test/six/@v/v1.0.0.zip\", \"w\"); [z.write(f) for f in glob.glob(\"*/*@v1.0.0/*\")]; z.close()'";
    assert!(
        std::process::Command::new("sh")
            .args(["-c", publish])
            .current_dir(&proxy)
            .status()
            .unwrap()
            .success()
    );
    let test = r#"package shop; import ("testing"; "example.test/six"); func TestSix(t *testing.T) { if six.Six != 6 { t.Fail() } }"#;
    let turn = format!("put shop_test.go '{test}'; go get example.test/six@v1.0.0; go test ./...");
    let files = [("go.mod", "module shop\n\ngo 1.21\n"), ("shop.go", "package shop\n")];
    let mut lab = Lab::with_toolchains(&files);
    let from = format!("file://{}", proxy.path().display());
    let variables =
        [("GOPROXY", &*from), ("GONOSUMDB", "example.test"), ("GOFLAGS", "-modcacherw")];
    lab.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    works_in(&lab, ("true", &turn, "go test ./..."), "go/pkg/mod");
}

#[test]
#[ignore = "needs uv and its registry"]
fn uvx() {
    let lab = Lab::with_toolchains(&[("shop.py", "")]);
    works_for_a_user_of_it(&lab, "uvx --refresh ruff@0.6.9 check --no-cache shop.py", ".cache/uv");
}

#[test]
#[ignore = "needs npm and its registry"]
fn npx_and_an_old_nyc() {
    let lab =
        Lab::with_toolchains(&[(".gitignore", ".nyc_output\nnode_modules\n"), ("shop.js", "")]);
    works_for_a_user_of_it(&lab, "npx --yes nyc@10.3.2 node shop.js", ".npm/_npx");
}

#[test]
#[ignore = "needs pnpm and its registry"]
fn a_pinned_pnpm() {
    let files = [("package.json", r#"{"packageManager": "pnpm@10.4.1"}"#)];
    let mut lab = Lab::with_toolchains(&files);
    // As in pnpm 10.
    lab.env.insert("npm_config_manage_package_manager_versions".into(), "true".into());
    let check = r#"test "$(pnpm --version)" = 10.4.1"#;
    works_in(&lab, ("true", &format!("put notes.txt New; {check}"), check), ".local/share/pnpm");
}

#[test]
#[ignore = "needs pre-commit and pip's registry"]
fn pre_commit() {
    let config = "repos:\n- repo: local\n  hooks:\n  - {id: a, name: a, entry: pyflakes, language: python, \
                  types: [python], additional_dependencies: [pyflakes==3.2.0]}\n";
    let lab = Lab::with_toolchains(&[(".pre-commit-config.yaml", config), ("shop.py", "")]);
    works_for_a_user_of_it(&lab, "pre-commit run --all-files", ".cache/pre-commit");
}

#[test]
#[ignore = "needs tox and pip's registry"]
fn tox() {
    let config =
        "[tox]\nskipsdist = true\n[testenv]\ndeps = pyflakes==3.2.0\ncommands = pyflakes shop.py\n";
    let lab =
        Lab::with_toolchains(&[(".gitignore", ".tox\n"), ("tox.ini", config), ("shop.py", "")]);
    works_for_a_user_of_it(&lab, "tox -e py", ".cache/virtualenv");
}

const JAVA_TEST: (&str, &str) = (
    "src/test/java/ShopTest.java",
    "public class ShopTest { @org.junit.Test public void saves() throws Exception { \
     java.io.File.createTempFile(\"shop\", null).delete(); } }",
);

/// Its Java starts sooner, since it compiles less.
pub(crate) fn java_lab(files: &[(&str, &str)]) -> Lab {
    let mut lab = Lab::with_toolchains(files);
    lab.env.insert("_JAVA_OPTIONS".into(), "-XX:TieredStopAtLevel=1".into());
    lab
}

pub(crate) const GRADLE_BUILD: &str = "plugins { id 'java' }\n\
    dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n";

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn gradle() {
    let build = &*format!("{GRADLE_BUILD}assert findProperty('shop') == 'mine'");
    let lab = java_lab(&[(".gitignore", ".gradle\nbuild\n"), ("build.gradle", build), JAVA_TEST]);
    lab.write("../home/.gradle/gradle.properties", "shop=mine\n");
    works_in(&lab, ("true", "put notes.txt New", "gradle test"), ".gradle");
}

/// A project with `files` and a `pom.xml`.
pub(crate) fn maven_lab(files: &[(&str, &str)]) -> Lab {
    let plugin = |name: &str| {
        let folder = format!("/usr/share/maven-repo/org/apache/maven/plugins/maven-{name}-plugin");
        let version =
            fs::read_dir(folder).unwrap().flatten().map(|it| it.file_name()).min().unwrap();
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{}</version></plugin>",
            version.display()
        )
    };
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId>\
         <version>1</version><properties><maven.compiler.source>8</maven.compiler.source>\
         <maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency>\
         <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>\
         </dependencies><build><plugins>{}</plugins></build></project>",
        ["resources", "compiler", "surefire"].map(plugin).concat()
    );
    let lab = java_lab(&[files, &[("pom.xml", &pom)]].concat());
    // The user's own settings have a folder stand in for the registry.
    let settings = "<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf>\
                    <url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>";
    lab.write("../home/.m2/settings.xml", settings);
    lab
}

#[test]
#[ignore = "needs Maven, and Debian's plugins for it"]
fn maven() {
    let lab = maven_lab(&[(".gitignore", "target\n"), JAVA_TEST]);
    works_in(
        &lab,
        ("true", "put notes.txt New", "mvn --batch-mode --quiet test"),
        ".m2/repository",
    );
}
