//! Where the usual tools keep their downloads and builds, outside the project.

/// A folder that a tool fills by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Cache {
    pub path: String,
    /// A project's file that shows the tool to be in use.
    pub file: &'static str,
}

/// For each tool: a file that its projects have, such as `Cargo.toml`, and the tool's cache folders. None
/// of those holds settings, or programs that are on `PATH`.
/// `$NAME/a|~/b` is `a` in the folder that this variable names, or else `b` in the home folder.
#[rustfmt::skip]
const CACHES: [(&str, &[&str]); 11] = [
    ("Cargo.toml", &["$CARGO_HOME/registry|~/.cargo/registry", "$CARGO_HOME/git|~/.cargo/git"]),
    ("package.json", &[
        "$npm_config_cache/_cacache|~/.npm/_cacache",
        "$npm_config_cache/_logs|~/.npm/_logs",
        "$npm_config_cache/_npx|~/.npm/_npx",
    ]),
    ("pnpm-lock.yaml", &[
        "$npm_config_store_dir|$PNPM_HOME/store|$XDG_DATA_HOME/pnpm/store|~/.local/share/pnpm/store",
        "$XDG_CACHE_HOME/pnpm|~/.cache/pnpm",
    ]),
    ("yarn.lock", &["$YARN_CACHE_FOLDER|$XDG_CACHE_HOME/yarn|~/.cache/yarn", "~/.yarn/berry"]),
    ("bun.lock", &["$BUN_INSTALL_CACHE_DIR|~/.bun/install/cache"]),
    ("pyproject.toml", &["$PIP_CACHE_DIR|$XDG_CACHE_HOME/pip|~/.cache/pip"]),
    ("uv.lock", &["$UV_CACHE_DIR|$XDG_CACHE_HOME/uv|~/.cache/uv"]),
    ("poetry.lock", &[
        "$XDG_CACHE_HOME/pypoetry/cache|~/.cache/pypoetry/cache",
        "$XDG_CACHE_HOME/pypoetry/artifacts|~/.cache/pypoetry/artifacts",
    ]),
    ("go.mod", &[
        "$GOMODCACHE|$GOPATH/pkg/mod|~/go/pkg/mod",
        "$GOPATH/pkg/sumdb|~/go/pkg/sumdb",
        "$GOCACHE|$XDG_CACHE_HOME/go-build|~/.cache/go-build",
    ]),
    ("pom.xml", &["$MAVEN_USER_HOME/repository|~/.m2/repository"]),
    ("gradlew", &[
        "$GRADLE_USER_HOME/caches|~/.gradle/caches",
        "$GRADLE_USER_HOME/wrapper/dists|~/.gradle/wrapper/dists",
    ]),
];

/// The parts of those from which the tool can build without the network.
#[rustfmt::skip]
const DOWNLOADS: [(&str, &str); 5] = [
    ("Cargo.toml", "$CARGO_HOME/registry/cache|~/.cargo/registry/cache"),
    ("Cargo.toml", "$CARGO_HOME/registry/index|~/.cargo/registry/index"),
    ("Cargo.toml", "$CARGO_HOME/git/db|~/.cargo/git/db"),
    ("go.mod", "$GOMODCACHE/cache/download|$GOPATH/pkg/mod/cache/download|~/go/pkg/mod/cache/download"),
    ("pom.xml", "$MAVEN_USER_HOME/repository|~/.m2/repository"),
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
    for (file, places) in CACHES {
        for choices in places {
            let moves = ON_MACOS.iter().filter(|_| is_macos);
            let choices = moves.fold(choices.to_string(), |it, (from, to)| it.replace(from, to));
            caches.extend(place(&choices, variable).map(|path| Cache { path, file }));
        }
    }
    caches
}

pub(crate) fn downloads(variable: &dyn Fn(&str) -> Option<String>) -> Vec<Cache> {
    let placed = |(file, choices)| Some(Cache { path: place(choices, variable)?, file });
    DOWNLOADS.into_iter().filter_map(placed).collect()
}

/// Whether this variable, such as `CARGO_HOME`, says where one of the [`CACHES`] is.
pub(crate) fn names_a_cache(variable: &str) -> bool {
    let choices = CACHES.iter().flat_map(|(_, places)| *places).flat_map(|it| it.split('|'));
    let mut names = choices.filter_map(|choice| choice.strip_prefix('$')?.split('/').next());
    names.any(|name| name.eq_ignore_ascii_case(variable))
}
