//! The further rules files that a project names in a CLI's settings.

use serde_json::Value;

use super::references::resolve;

/// The settings files, each as seen from the folder that it holds for.
pub(super) const SETTINGS: [&str; 6] = [
    ".codex/config.toml",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
];

/// Where an agent CLI's settings can name more rules files like `AGENTS.md`, as JSON pointers.
const NAMES: [&str; 3] =
    ["/project_doc_fallback_filenames", "/context/fileName", "/contextFileName"];
/// JSON pointers to a file in place of Codex's own instructions, as seen from `.codex`.
const CODEX_FILES: [&str; 2] = ["/model_instructions_file", "/experimental_instructions_file"];

#[derive(Default)]
pub(super) struct Configured {
    /// To look for in each folder.
    pub names: Vec<String>,
    /// From the project's top. They may have wildcards.
    pub globs: Vec<String>,
}

impl Configured {
    /// Adds what the settings file `name` in `folder` says. One that does not parse says nothing.
    pub(super) fn add(&mut self, folder: &str, name: &str, text: &str) {
        let parsed: Option<Value> = if name.ends_with(".toml") {
            toml::from_str(text).ok()
        } else {
            json5::from_str(text).ok()
        };
        let Some(settings) = parsed else { return };
        for pointer in NAMES {
            self.names.extend(strings_at(&settings, pointer).map(String::from));
        }
        for pointer in CODEX_FILES {
            let files = strings_at(&settings, pointer);
            self.globs.extend(files.filter_map(|file| resolve(&format!("{folder}/.codex"), file)));
        }
        if name.contains("opencode") {
            let globs = strings_at(&settings, "/instructions").filter(|glob| !glob.contains("://"));
            self.globs.extend(globs.filter_map(|glob| resolve(folder, glob)));
        }
    }
}

/// The string at `pointer`, or each in the list there.
fn strings_at<'a>(settings: &'a Value, pointer: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let values = match settings.pointer(pointer) {
        Some(Value::Array(list)) => &list[..],
        Some(one) => std::slice::from_ref(one),
        None => &[],
    };
    values.iter().filter_map(Value::as_str)
}
