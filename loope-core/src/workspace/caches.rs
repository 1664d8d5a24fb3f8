//! Where the usual tools keep their downloads and builds, outside the project.

/// A project's file that shows the tool to be in use, the variable that moves the tool's folder,
/// that folder in the home folder, and the caches in it. None holds programs or settings.
#[rustfmt::skip]
const CACHES: [(&str, &str, &str, &[&str]); 12] = [
    ("Cargo.toml", "CARGO_HOME", ".cargo", &["/registry", "/git"]),
    ("package.json", "npm_config_cache", ".npm", &[""]),
    ("pnpm-lock.yaml", "XDG_DATA_HOME", ".local/share", &["/pnpm/store"]),
    ("pnpm-lock.yaml", "XDG_CACHE_HOME", ".cache", &["/pnpm"]),
    ("yarn.lock", "XDG_CACHE_HOME", ".cache", &["/yarn"]),
    ("pyproject.toml", "XDG_CACHE_HOME", ".cache", &["/pip"]),
    ("uv.lock", "XDG_CACHE_HOME", ".cache", &["/uv"]),
    ("poetry.lock", "XDG_CACHE_HOME", ".cache", &["/pypoetry/cache", "/pypoetry/artifacts"]),
    ("go.mod", "GOPATH", "go", &["/pkg/mod", "/pkg/sumdb"]),
    ("go.mod", "XDG_CACHE_HOME", ".cache", &["/go-build"]),
    ("pom.xml", "MAVEN_USER_HOME", ".m2", &["/repository"]),
    ("gradlew", "GRADLE_USER_HOME", ".gradle", &["/caches", "/wrapper/dists"]),
];

/// Each cache's absolute path, with the project's file that calls for it.
pub fn tool_caches(variable: impl Fn(&str) -> Option<String>) -> Vec<(String, &'static str)> {
    let mut caches = Vec::new();
    for (file, moved_by, usual, inside) in CACHES {
        let moved = variable(moved_by).or_else(|| variable(&moved_by.to_uppercase()));
        let folder = moved.or_else(|| Some(format!("{}/{usual}", variable("HOME")?)));
        let Some(folder) = folder.filter(|it| it.starts_with('/') && !it.contains(':')) else {
            continue;
        };
        caches.extend(inside.iter().map(|cache| (format!("{folder}{cache}"), file)));
    }
    caches
}
