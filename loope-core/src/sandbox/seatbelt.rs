//! The same access, in the language of macOS's sandbox. The last rule that matches counts.

use std::path::PathBuf;

use super::access::Access;

pub fn profile(access: &Access) -> String {
    let rule = |rule: &str, filter: &str, paths: &[PathBuf]| -> String {
        let quoted =
            |path: &PathBuf| path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        paths.iter().map(|path| format!("({rule} ({filter} \"{}\"))\n", quoted(path))).collect()
    };
    [
        "(version 1)\n(allow default)\n(deny signal)\n(allow signal (target same-sandbox))\n",
        "(deny file-write*)\n",
        &rule("allow file-write*", "subpath", &access.write),
        &rule("allow file-write*", "prefix", &access.write_prefixes),
        &rule("deny file-read-data", "subpath", &access.hidden),
        &rule("allow file-read-data", "subpath", &access.read),
        &rule("deny network-outbound", "subpath", &access.closed),
        &rule("allow network-outbound", "subpath", &access.reopened()),
    ]
    .concat()
}
