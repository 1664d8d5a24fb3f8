//! Loope's verdict against a fresh clone's, for broken and for sound work, with real installers.
//!
//! With them on `PATH`, and their registries in reach:
//! `cargo test -p loope-cli --test e2e real_setups -- --ignored`.

use crate::gates::holds;
use crate::lab::Lab;

const PYTHON: &[(&str, &str)] = &[
    (".gitignore", ".venv/\n__pycache__/\n*.egg-info/\n"),
    (
        "pyproject.toml",
        "[project]\nname = 'shop'\nversion = '1'\ndependencies = ['six==1.16.0']\n\
                        [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n",
    ),
    ("src/shop/__init__.py", "total = 3\n"),
    (
        "tests/shop_test.py",
        "import shop, six\nassert shop.total == 3 and six.__version__ < '1.17'\n",
    ),
];
const PYTHON_TURNS: &[(&str, bool)] = &[
    ("put src/shop/__init__.py 'total = ('", false),
    ("put src/shop/__init__.py 'total = 1 + 2'", true),
];
const BUMP: (&str, bool) = ("sed s/1.16.0/1.17.0/ pyproject.toml >t; mv t pyproject.toml", false);

const MONOREPO: &[(&str, &str)] = &[
    (".gitignore", "node_modules/\ndist/\n"),
    (
        "package.json",
        r#"{"name": "top", "workspaces": ["packages/*"], "scripts": {"test": "node packages/app/test.js"}}"#,
    ),
    (
        "packages/core/package.json",
        r#"{"name": "core", "version": "1.0.0", "main": "dist/main.js",
        "scripts": {"build": "mkdir -p dist && cp main.js dist"}}"#,
    ),
    ("packages/core/main.js", "exports.total = 3;\n"),
    (
        "packages/app/package.json",
        r#"{"name": "app", "version": "1.0.0", "dependencies": {"core": "*"}}"#,
    ),
    ("packages/app/test.js", "process.exit(require('core').total === 3 ? 0 : 1);\n"),
];
const MONOREPO_TURNS: &[(&str, bool)] = &[
    ("put packages/core/main.js 'exports.total = 4;'", false),
    (
        "put node_modules/three.js 'module.exports = 3'; put packages/core/main.js 'exports.total = require(\"three\")'",
        false,
    ),
    ("put packages/core/main.js 'exports.total = 1 + 2;'", true),
];

impl Lab {
    /// A project of these files, with the caller's toolchains and registries.
    pub(crate) fn with_toolchains(files: &[(&str, &str)]) -> Self {
        let mut lab = Lab::new();
        let (path, home) = (std::env::var("PATH").unwrap(), std::env::var("HOME").unwrap());
        lab.env.insert("PATH".into(), format!("{}:{path}", lab.root.join("bin").display()));
        for (name, usual) in [
            ("RUSTUP_HOME", ".rustup"),
            ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
            ("NPM_CONFIG_USERCONFIG", ".npmrc"),
        ] {
            lab.env.insert(name.into(), format!("{home}/{usual}"));
        }
        let is_lent = |name: &str| {
            let starts = [
                "RUSTUP_",
                "PYENV_",
                "PIP_",
                "UV_",
                "NPM_CONFIG_",
                "SSL_",
                "NODE_EXTRA_",
                "REQUESTS_",
            ];
            starts.iter().any(|start| name.starts_with(start)) || name.ends_with("_PROXY")
        };
        lab.env.extend(std::env::vars().filter(|(name, _)| is_lent(&name.to_uppercase())));
        lab.env.insert("npm_config_update_notifier".into(), "false".into());
        lab.env.insert("MARKS".into(), lab.state.display().to_string());
        // Go would compile its own library anew in each home.
        let of_go = format!("{}/go-build", env!("CARGO_TARGET_TMPDIR"));
        lab.env.remove("LOOPE_SANDBOX_WRITE");
        lab.allow(&format!("{of_go:?}"));
        lab.env.insert("GOCACHE".into(), of_go);
        lab.git(&["rm", "-rq", "."]);
        lab.commit(files);
        lab
    }

    fn sh(&self, command: &str) -> Result<(), String> {
        let output = self.program("sh", &["-c", command]).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(()) } else { Err(said) }
    }

    fn activate(&mut self, venv: &str) {
        let venv = self.dir.join(venv).canonicalize().unwrap().display().to_string();
        self.env.insert("PATH".into(), format!("{venv}/bin:{}", self.env["PATH"]));
        self.env.insert("VIRTUAL_ENV".into(), venv);
    }

    /// Each turn is proven just if it is sound, and just if `in_a_clone` passes there.
    fn agrees_with_a_clone(&self, check: &str, in_a_clone: &str, turns: &[(&str, bool)]) {
        for (turn, is_sound) in turns {
            self.once(turn, check).exits(i32::from(!is_sound));
            assert_eq!(self.is_proven(), *is_sound, "{turn}");
            let branch = self.record()["branch"].as_str().unwrap().to_owned();
            let clone =
                format!("rm -rf ../clone; git clone -qb {branch} . ../clone && cd ../clone");
            let verdict = self.sh(&format!("{clone} && {in_a_clone} && {check}"));
            assert_eq!(verdict.is_ok(), *is_sound, "{turn}: {verdict:?}");
        }
    }

    /// The `setup` that `loope init` writes.
    fn init(&self) -> String {
        self.loope(&["init"]).exits(0);
        self.commit(&[]);
        let settings = self.read("loope.toml");
        let setup = settings.lines().find_map(|line| line.strip_prefix("setup = "));
        serde_json::from_str(setup.unwrap()).unwrap()
    }
}

const NEW_VENV: &str = "python3 -m venv .venv && . .venv/bin/activate && pip install -qe .";

#[test]
#[ignore = "needs pip"]
fn pip_with_an_active_editable_install() {
    // A package in `src` is found by a `.pth` file, and one at the top by a finder.
    for package in ["src/shop", "shop"] {
        let mut lab = Lab::with_toolchains(PYTHON);
        lab.sh(&format!(
            "mv src/shop t && rm -r src && mkdir -p $(dirname {package}) && mv t {package}"
        ))
        .unwrap();
        lab.commit(&[("README.md", package)]);
        lab.sh(NEW_VENV).unwrap();
        lab.activate(".venv");
        let turns = [("total = (", false), ("total = 1 + 2", true)]
            .map(|(text, is_sound)| (format!("put {package}/__init__.py '{text}'"), is_sound));
        let turns = turns.each_ref().map(|(turn, is_sound)| (&**turn, *is_sound));
        lab.agrees_with_a_clone("python tests/shop_test.py", NEW_VENV, &turns);

        lab.once("pip install -qe . >&2; put README.md Words", "python tests/shop_test.py")
            .exits(0);
        let finds = "cd / && python -c 'import shop; print(shop.__file__)' | grep -q /project/";
        lab.sh(&format!("! grep -rq workspaces/ .venv/lib/*/site-packages/*shop* && {finds}"))
            .unwrap();
        lab.commit(&[("loope.toml", "[workspace]\nsetup = 'pip install -qe .'\n")]);
        lab.agrees_with_a_clone("python tests/shop_test.py", NEW_VENV, &[BUMP]);
    }
}

#[test]
#[ignore = "needs uv"]
fn uv_with_an_active_environment() {
    let mut lab = Lab::with_toolchains(PYTHON);
    lab.sh("uv sync").unwrap();
    lab.activate(".venv");
    let (setup, check) = (lab.init(), "uv run python tests/shop_test.py");
    lab.agrees_with_a_clone(check, &setup, &[PYTHON_TURNS, &[BUMP]].concat());
}

#[test]
#[ignore = "needs poetry"]
fn poetry_installs_only_what_is_declared() {
    let lab = Lab::with_toolchains(PYTHON);
    lab.commit(&[(
        "pyproject.toml",
        &lab.read("pyproject.toml").replace("version =", "requires-python = '>=3.9'\nversion ="),
    )]);
    lab.sh("poetry install").unwrap();
    let dropped = ("poetry remove six >&2", false);
    let (setup, check) = (lab.init(), "poetry run python tests/shop_test.py");
    lab.agrees_with_a_clone(check, &setup, &[&[dropped], PYTHON_TURNS].concat());
}

#[test]
#[ignore = "needs npm"]
fn npm_workspaces() {
    let lab = Lab::with_toolchains(MONOREPO);
    lab.agrees_with_a_clone("npm test", &lab.init(), MONOREPO_TURNS);
}

#[test]
#[ignore = "needs pnpm"]
fn pnpm_workspaces() {
    let lab = Lab::with_toolchains(MONOREPO);
    let app = lab.read("packages/app/package.json").replace('*', "workspace:*");
    lab.commit(&[
        ("pnpm-workspace.yaml", "packages: ['packages/*']\n"),
        ("packages/app/package.json", &app),
    ]);
    lab.sh("pnpm install").unwrap();
    lab.agrees_with_a_clone("pnpm test", &lab.init(), MONOREPO_TURNS);
}

#[test]
#[ignore = "needs cargo"]
fn cargo_with_a_shared_target_folder_and_a_crate_beside() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let mut lab = Lab::with_toolchains(&[
        (".gitignore", "Cargo.lock\n"),
        ("Cargo.toml", &(manifest("shop") + "[dependencies]\ncommon = { path = '../common' }\n")),
        ("src/lib.rs", "pub const TOTAL: u8 = 3;\n"),
        ("tests/total.rs", "#[test]\nfn total() { assert_eq!(shop::TOTAL, common::THREE); }\n"),
    ]);
    lab.write("../common/Cargo.toml", manifest("common"));
    lab.write("../common/src/lib.rs", "pub const THREE: u8 = 3;\n");
    lab.env.insert("CARGO_TARGET_DIR".into(), lab.root.join("shared").display().to_string());
    // Then the witness shows that the tests read the workspace's own source.
    lab.env.insert("LOOPE_MUTANTS".into(), "0".into());
    let turns = [
        ("put src/lib.rs 'pub const TOTAL: u8 = 4;'", false),
        ("put src/lib.rs 'pub const TOTAL: u8 = 1 + 2;'", true),
    ];
    lab.agrees_with_a_clone(
        "cargo test --offline --tests",
        "! test -e ../shared && unset CARGO_TARGET_DIR",
        &turns,
    );
    assert_eq!(holds(&lab, "witness"), Some(true));
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_sees_new_files_and_its_fixes_join_the_work() {
    let hooks = "repos:\n- repo: local\n  hooks:\n  \
        - {id: debug, name: debug, language: pygrep, entry: DEBUG, files: txt$}\n  \
        - {id: trim, name: trim, language: system, entry: \"perl -pi -e 's/ +$//'\", files: txt$}\n";
    let setup = "[workspace]\nsetup = 'pre-commit install'\n";
    let lab = Lab::with_toolchains(&[(".pre-commit-config.yaml", hooks), ("loope.toml", setup)]);
    let turns = [("put new.txt DEBUG", false), ("put new.txt 'fine  '", true)];
    lab.agrees_with_a_clone("pre-commit run --all-files", "pre-commit install", &turns);
    assert!(!lab.dir.join(".git/hooks/pre-commit").exists());
}

#[test]
#[ignore = "needs git-lfs and git-crypt"]
fn lfs_and_git_crypt() {
    let lab = Lab::with_toolchains(&[("a.txt", "a\n")]);
    lab.sh("git lfs install --local && git lfs track '*.bin' && git-crypt init").unwrap();
    let attributes = lab.read(".gitattributes") + "*.key filter=git-crypt diff=git-crypt\n";
    lab.commit(&[(".gitattributes", &attributes), ("a.bin", "large\n"), ("a.key", "secret\n")]);
    let check = "rm a.bin a.key b.bin; git checkout -q . && test -z \"$(git status --porcelain)\" && \
                 grep -q large a.bin && grep -q new b.bin && grep -q changed a.key";
    lab.once("grep -q secret a.key && put a.key changed; put b.bin new", check).exits(0);
    assert!(lab.result("b.bin").contains("oid sha256") && lab.result("a.key").contains("GITCRYPT"));
}
