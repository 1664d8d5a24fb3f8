//! Sources of settings, and their order.

use serde_json::Value;

use super::declare::{Key, flag_of};
use super::keys::{Settings, UserSettings};
use super::policies::TestChanges;
use super::preset::{self, PRESET};
use super::value::{Read, SettingsError, boolean, normal_key, string, unknown};

const LOOSENING: [&str; 2] = ["sandbox_write", "sandbox_read"];

/// The settings of a run that a command line offers.
pub fn flags() -> impl Iterator<Item = Key> {
    Settings::KEYS.iter().copied().filter(|key| !key.is_table).chain([PRESET])
}

fn keys() -> impl Iterator<Item = &'static Key> {
    [&PRESET].into_iter().chain(Settings::KEYS).chain(UserSettings::KEYS)
}

/// The names that `key` goes by. Where both are set, the later one counts.
fn names(key: &Key) -> impl Iterator<Item = &'static str> + use<> {
    key.alias.into_iter().chain([key.name])
}

fn is_users_own(name: &str) -> bool {
    UserSettings::KEYS.iter().any(|key| key.name == name) || LOOSENING.contains(&name)
}

fn is_limit(name: &str) -> bool {
    keys().any(|key| key.name == name && key.is_limit)
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Origin {
    #[default]
    Flags,
    Environment,
    UsersFile(String),
    ProjectsFile(String),
}

/// The settings from one source. The default is an empty set of flags.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer {
    origin: Origin,
    values: Vec<(String, Value)>,
}

impl Layer {
    /// Sets `key`, as `loope.toml` names it. Text is read as the key's type when it is resolved.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.values.push((normal_key(key), value.into()));
        self
    }

    /// The `LOOPE_*` variables that `get` finds. An empty one counts as unset.
    pub fn from_environment(get: impl Fn(&str) -> Option<String>) -> Self {
        let set = keys().filter(|key| !key.is_table).flat_map(names).filter_map(|key| {
            let value = get(&variable(key)).filter(|value| !value.is_empty())?;
            Some((key.to_string(), value.into()))
        });
        Self { origin: Origin::Environment, values: set.collect() }
    }

    /// The user's own `config.toml`. `name` is for error messages.
    pub fn from_user_file(name: &str, toml: &str) -> Result<Self, SettingsError> {
        Ok(Self::from_table(Origin::UsersFile(name.into()), table(name, toml)?))
    }

    /// A project's `loope.toml`, which may not choose the programs that run as agents.
    pub fn from_project_file(name: &str, toml: &str) -> Result<Self, SettingsError> {
        Ok(Self::from_project_table(name, table(name, toml)?))
    }

    pub(crate) fn from_project_table(name: &str, table: serde_json::Map<String, Value>) -> Self {
        Self::from_table(Origin::ProjectsFile(name.into()), table)
    }

    fn from_table(origin: Origin, table: serde_json::Map<String, Value>) -> Self {
        table.into_iter().fold(Self { origin, values: Vec::new() }, |to, (k, v)| to.with(&k, v))
    }

    /// The value that this layer gives `key`, as it was written.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Like [`over`](Self::over), for a run that is resumed: any key but a
    /// [limit](Key::is_limit) is an error.
    pub fn change_limits(&self, settings: &Settings) -> Result<Settings, SettingsError> {
        if let Some((key, _)) = self.values.iter().find(|(key, _)| !is_limit(key)) {
            return Err(self.error(key, "a run keeps the settings that it started with".into()));
        }
        self.over(settings)
    }

    /// A copy of `settings`, with all that this layer sets.
    pub fn over(&self, settings: &Settings) -> Result<Settings, SettingsError> {
        let mut resolved = Resolved { settings: settings.clone(), user: UserSettings::default() };
        self.apply(&mut resolved)?;
        Ok(resolved.settings)
    }

    fn apply(&self, to: &mut Resolved) -> Result<(), SettingsError> {
        // A preset first, so that the keys beside it refine it.
        let (preset, rest): (Vec<_>, Vec<_>) = self.values.iter().partition(|(k, _)| k == "preset");
        for (key, value) in preset.into_iter().chain(rest) {
            self.set(to, key, value).map_err(|problem| self.error(key, problem))?;
        }
        Ok(())
    }

    fn set(&self, to: &mut Resolved, name: &str, value: &Value) -> Read<()> {
        let name = keys().find(|key| key.alias == Some(name)).map_or(name, |key| key.name);
        let is_a_projects = matches!(self.origin, Origin::ProjectsFile(_));
        if name == "in_place" {
            let asks_for_the_sandbox =
                self.get("sandbox").is_some_and(|it| boolean(it) == Ok(true));
            to.settings.keeps_the_sandbox_in_place = is_a_projects || asks_for_the_sandbox;
        }
        // Where two keys say one thing, the stronger source must win whichever it uses.
        match name {
            "implementers" if self.get("implementer").is_some() => {
                return Err("give this or `implementer`, and not both".into());
            }
            "implementer" => to.settings.implementers.clear(),
            "test_changes" => to.settings.allow_test_changes = false,
            "allow_test_changes" if to.settings.test_changes == TestChanges::Allow => {
                to.settings.test_changes = TestChanges::Ask;
            }
            _ => {}
        }
        match name {
            "preset" => preset::apply(&mut to.settings, &string(value)?),
            "verify_cmd" => Err("in a file this key is called `checks`".into()),
            // A project may turn the sandbox on, and never off.
            "sandbox" if is_a_projects && !boolean(value)? => Ok(()),
            "fresh_clone" if is_a_projects && !boolean(value)? => {
                Err("a project may not turn this off; move it to ~/.config/loope/config.toml"
                    .into())
            }
            _ if is_users_own(name) && is_a_projects => {
                Err("a project may not set this; move it to ~/.config/loope/config.toml".into())
            }
            _ => (to.settings.set(name, value).or_else(|| to.user.set(name, value)))
                .unwrap_or_else(|| Err(unknown(name, &keys().flat_map(names).collect::<Vec<_>>()))),
        }
    }

    /// This `loope.toml` of a review's base, with what the `work` under review may say for itself.
    ///
    /// Its checks count only where the base `has_checks` of no kind, so they can only add to the
    /// review. Its `setup` counts, since a new dependency may need it, and the work controls the
    /// manifests and scripts that any `setup` runs. `copy` would reach the user's files, and never does.
    #[must_use]
    pub fn with_the_needs_of(mut self, work: &Settings, has_checks: bool) -> Self {
        if !has_checks && !work.checks.is_empty() {
            self = self.with("checks", work.checks.clone());
        }
        let Some(setup) = &work.workspace.setup else { return self };
        let table = self.get("workspace").and_then(Value::as_object);
        let mut table = table.cloned().unwrap_or_default();
        table.insert("setup".into(), setup.as_str().into());
        self.with("workspace", table)
    }

    /// Keeps only the keys that a project may not set, such as `agents` and `sandbox_write`.
    #[must_use]
    pub fn users_own(mut self) -> Self {
        self.values.retain(|(name, _)| is_users_own(name));
        self
    }

    pub(crate) fn without(mut self, keys: &[&str]) -> Self {
        self.values.retain(|(key, _)| !keys.contains(&&**key));
        self
    }

    /// One layer with the [limits](Key::is_limit) that `layers` set, and none of their other keys.
    pub fn limits_among(layers: &[&Self]) -> Self {
        let values = layers.iter().flat_map(|layer| &layer.values);
        let values = values.filter(|(key, _)| is_limit(key)).cloned().collect();
        Self { origin: Origin::Flags, values }
    }

    /// Removes `key`, and has `read` read its value if it was set.
    pub(crate) fn take(
        &mut self,
        key: &str,
        read: impl FnOnce(&Value) -> Result<(), String>,
    ) -> Result<(), SettingsError> {
        let taken = self.values.extract_if(.., |(name, _)| name == key).last();
        taken.map_or(Ok(()), |(_, value)| read(&value).map_err(|problem| self.error(key, problem)))
    }

    pub(crate) fn refuse_others(&self, known: &[&str]) -> Result<(), SettingsError> {
        let other = self.values.iter().find(|(key, _)| !known.contains(&&**key));
        other.map_or(Ok(()), |(key, _)| Err(self.error(key, unknown(key, known))))
    }

    pub(crate) fn error(&self, key: &str, problem: String) -> SettingsError {
        let place = match &self.origin {
            Origin::Flags => format!("--{}", flag_of(key)),
            Origin::Environment => variable(key),
            Origin::UsersFile(file) | Origin::ProjectsFile(file) => format!("{file}: {key}"),
        };
        SettingsError::new(place, problem)
    }
}

fn variable(key: &str) -> String {
    format!("LOOPE_{}", key.to_uppercase())
}

fn table(name: &str, toml: &str) -> Result<serde_json::Map<String, Value>, SettingsError> {
    toml::from_str(toml).map_err(|error| SettingsError::new(name, error.to_string().trim_end()))
}

/// What a stack of layers adds up to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Resolved {
    /// The run's settings.
    pub settings: Settings,
    /// The settings that only the user may give.
    pub user: UserSettings,
}

/// Applies `layers` over the defaults; a later layer beats an earlier one.
///
/// ```
/// use loope_core::settings::{Layer, resolve};
///
/// let file = Layer::from_project_file("loope.toml", "timeout = '10m'\nmax_iters = 5")?;
/// let flags = Layer::default().with("timeout", "90");
/// let settings = resolve(&[&file, &flags])?.settings;
/// assert_eq!((settings.timeout.as_secs(), settings.max_iters), (90, 5));
/// # Ok::<(), loope_core::settings::SettingsError>(())
/// ```
pub fn resolve(layers: &[&Layer]) -> Result<Resolved, SettingsError> {
    let mut resolved = Resolved::default();
    for layer in layers {
        layer.apply(&mut resolved)?;
    }
    let preset = layers.iter().rev().find_map(|layer| layer.get("preset")?.as_str());
    if preset.is_some_and(|name| name.eq_ignore_ascii_case("thorough"))
        && layers.iter().all(|layer| layer.get("max_iters").is_none())
    {
        resolved.settings.max_iters = preset::THOROUGH_ITERATIONS;
    }
    Ok(resolved)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(name: &'static str, value: &'static str) -> Layer {
        Layer::from_environment(|asked| (asked == name).then(|| value.into()))
    }

    fn project(toml: &str) -> Layer {
        Layer::from_project_file("loope.toml", toml).unwrap()
    }

    fn error(layer: Layer) -> String {
        resolve(&[&layer]).and_then(|mut all| all.settings.validate()).unwrap_err().to_string()
    }

    #[test]
    fn the_timeout_comes_from_the_strongest_source() {
        let file = project("timeout = '2m'");
        let variable = environment("LOOPE_TIMEOUT", "30");
        let flag = Layer::default().with("timeout", "7");
        let off = Layer::default().with("timeout", "0");
        let timeout = |layers: &[&Layer]| {
            resolve(layers).unwrap().settings.agent_timeout().map(|limit| limit.as_secs())
        };
        assert_eq!(timeout(&[]), Some(600));
        assert_eq!(timeout(&[&file]), Some(120));
        assert_eq!(timeout(&[&file, &variable]), Some(30));
        assert_eq!(timeout(&[&file, &variable, &flag]), Some(7));
        assert_eq!(timeout(&[&file, &variable, &off]), None);
    }

    #[test]
    fn an_unreadable_value_names_its_source() {
        assert!(error(environment("LOOPE_TIMEOUT", "-5")).starts_with("LOOPE_TIMEOUT: "));
        assert!(error(project("timeout = -1")).starts_with("loope.toml: timeout: "));
        let flag = error(Layer::default().with("timeout", "soon"));
        assert!(flag.starts_with("--timeout: ") && flag.contains("soon"), "{flag}");
    }

    #[test]
    fn an_unknown_key_suggests_the_nearest() {
        assert!(error(project("max_itres = 1")).contains("`max_iters`"));
        assert!(error(project("[workspace]\nsetpu = 'x'")).contains("`setup`"));
        assert!(error(project("approve = 'reslut'")).contains("`result`"));
    }

    #[test]
    fn a_project_cannot_choose_programs() {
        for toml in ["notify = 'x'", "[agents.claude]\nargs = ['x']", "[Agents.x]\ncommand = 'y'"] {
            assert!(error(project(toml)).contains("may not set"), "{toml}");
        }
        let own =
            Layer::from_user_file("config.toml", "[agents.x]\ncommand = \"y 'a b'\"").unwrap();
        assert_eq!(resolve(&[&own]).unwrap().user.agents["x"].command, ["y", "a b"]);
    }

    #[test]
    fn only_the_user_can_do_without_the_fresh_clone() {
        assert!(error(project("fresh_clone = false")).contains("may not turn this off"));
        let own = Layer::from_user_file("config.toml", "fresh_clone = false").unwrap();
        let has_a_clone = |layers: &[&Layer]| resolve(layers).unwrap().settings.fresh_clone;
        assert!(has_a_clone(&[]) && !has_a_clone(&[&own]));
        assert!(has_a_clone(&[&own, &project("fresh_clone = true")]));
    }

    #[test]
    fn a_preset_yields_to_the_keys_beside_it_and_never_raises_a_named_cap() {
        let flags = Layer::default().with("reviewer", "gemini").with("preset", "codex-claude");
        let settings = resolve(&[&project("implementer = 'opencode'"), &flags]).unwrap().settings;
        assert_eq!(
            (settings.implementer().name(), settings.reviewers[0].name()),
            ("codex", "gemini")
        );
        let thorough = Layer::default().with("preset", "thorough");
        assert_eq!(resolve(&[&thorough]).unwrap().settings.max_iters, 8);
        assert_eq!(resolve(&[&project("max_iters = 2"), &thorough]).unwrap().settings.max_iters, 2);
    }

    #[test]
    fn paths_may_not_leave_the_workspace() {
        for toml in
            ["clone = 'a=../b'", "clone = 'a=.git/x'", "[workspace]\ncopy = ['/etc/passwd']"]
        {
            assert!(error(project(toml)).contains("inside the project"), "{toml}");
        }
    }

    #[test]
    fn resuming_changes_only_limits() {
        let raise = Layer::default().with("max_iters", "9");
        assert_eq!(raise.change_limits(&Settings::default()).unwrap().max_iters, 9);
        assert!(raise.with("checks", "true").change_limits(&Settings::default()).is_err());
    }
}
