//! Where the usual tools keep their downloads and builds, outside the project.

/// A folder that a tool fills by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Cache {
    pub path: String,
    pub program: &'static str,
    /// A project's file that shows the tool to be in use.
    pub file: &'static str,
}

impl Cache {
    pub(crate) fn is_pnpms_store(&self) -> bool {
        self.program == "pnpm" && self.path.ends_with("/store")
    }
}

/// The tool, its file, and its caches. None holds settings, or programs that are on `PATH`.
/// `$NAME/a|~/b` is `a` in the folder that this variable names, or else `b` in the home folder.
#[rustfmt::skip]
const CACHES: [(&str, &str, &[&str]); 11] = [
    ("cargo", "Cargo.toml", &["$CARGO_HOME/registry|~/.cargo/registry", "$CARGO_HOME/git|~/.cargo/git"]),
    ("npm", "package.json", &[
        "$npm_config_cache/_cacache|~/.npm/_cacache",
        "$npm_config_cache/_logs|~/.npm/_logs",
        "$npm_config_cache/_npx|~/.npm/_npx",
    ]),
    ("pnpm", "pnpm-lock.yaml", &[
        "$npm_config_store_dir|$PNPM_HOME/store|$XDG_DATA_HOME/pnpm/store|~/.local/share/pnpm/store",
        "$XDG_CACHE_HOME/pnpm|~/.cache/pnpm",
    ]),
    ("yarn", "yarn.lock", &["$YARN_CACHE_FOLDER|$XDG_CACHE_HOME/yarn|~/.cache/yarn", "~/.yarn/berry"]),
    ("bun", "bun.lock", &["$BUN_INSTALL_CACHE_DIR|~/.bun/install/cache"]),
    ("pip", "pyproject.toml", &["$PIP_CACHE_DIR|$XDG_CACHE_HOME/pip|~/.cache/pip"]),
    ("uv", "uv.lock", &["$UV_CACHE_DIR|$XDG_CACHE_HOME/uv|~/.cache/uv"]),
    ("poetry", "poetry.lock", &[
        "$XDG_CACHE_HOME/pypoetry/cache|~/.cache/pypoetry/cache",
        "$XDG_CACHE_HOME/pypoetry/artifacts|~/.cache/pypoetry/artifacts",
    ]),
    ("go", "go.mod", &[
        "$GOMODCACHE|$GOPATH/pkg/mod|~/go/pkg/mod",
        "$GOPATH/pkg/sumdb|~/go/pkg/sumdb",
        "$GOCACHE|$XDG_CACHE_HOME/go-build|~/.cache/go-build",
    ]),
    ("mvn", "pom.xml", &["$MAVEN_USER_HOME/repository|~/.m2/repository"]),
    ("gradle", "gradlew", &[
        "$GRADLE_USER_HOME/caches|~/.gradle/caches",
        "$GRADLE_USER_HOME/wrapper/dists|~/.gradle/wrapper/dists",
    ]),
];

/// Where macOS has what Linux has in these places.
const ON_MACOS: [(&str, &str); 6] = [
    ("~/.local/share/pnpm", "~/Library/pnpm"),
    ("~/.cache/pnpm", "~/Library/Caches/pnpm"),
    ("~/.cache/yarn", "~/Library/Caches/Yarn"),
    ("~/.cache/pip", "~/Library/Caches/pip"),
    ("~/.cache/pypoetry", "~/Library/Caches/pypoetry"),
    ("~/.cache/go-build", "~/Library/Caches/go-build"),
];

/// The absolute path of the first of `choices` whose variable is set, as [`CACHES`] writes them.
pub(crate) fn place(choices: &str, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let path = choices.split('|').find_map(|choice| {
        let (start, rest) = choice.split_at(choice.find('/').unwrap_or(choice.len()));
        let name = start.strip_prefix('$').unwrap_or("HOME");
        Some(variable(name).or_else(|| variable(&name.to_uppercase()))? + rest)
    });
    path.filter(|it| it.starts_with('/') && !it.contains(':'))
}

pub fn tool_caches(variable: &dyn Fn(&str) -> Option<String>, is_macos: bool) -> Vec<Cache> {
    let mut caches = Vec::new();
    for (program, file, places) in CACHES {
        for choices in places {
            let moves = ON_MACOS.iter().filter(|_| is_macos);
            let choices = moves.fold(choices.to_string(), |it, (from, to)| it.replace(from, to));
            caches.extend(place(&choices, variable).map(|path| Cache { path, program, file }));
        }
    }
    caches
}
