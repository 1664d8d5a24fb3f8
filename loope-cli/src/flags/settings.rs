//! A flag for each setting that the libraries declare. It holds the text as it was typed, so that
//! flags, variables and files are read by the same code and give the same errors.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use loope_invoke::settings::{Key, Layer};
use loope_invoke::{loops, settings};

/// Values that may start with a dash, so that `-5` is explained by its setting.
const FREE_VALUES: [&str; 6] = ["N", "NUMBER", "USD", "TIME", "TOKENS", "TEXT"];

/// Hides the flags for candidates, in a command that builds nothing anew.
pub(crate) fn without_candidates(arg: Arg) -> Arg {
    let is_for_candidates = ["tries", "best_of", "implementers"].contains(&arg.get_id().as_str());
    if is_for_candidates { arg.hide(true) } else { arg }
}

/// The settings that a command takes.
pub(crate) trait Keys {
    /// Whether the flags beat the project's file. A loop's go into a file of the project's.
    const OVERRULES: bool = true;

    fn all() -> impl Iterator<Item = Key>;
}

#[derive(Debug)]
pub(crate) struct OfRun;
#[derive(Debug)]
pub(crate) struct Limits;
#[derive(Debug)]
pub(crate) struct OfLoop;

impl Keys for OfRun {
    fn all() -> impl Iterator<Item = Key> {
        settings::flags()
    }
}

impl Keys for Limits {
    fn all() -> impl Iterator<Item = Key> {
        settings::flags().filter(|key| key.is_limit)
    }
}

impl Keys for OfLoop {
    const OVERRULES: bool = false;

    fn all() -> impl Iterator<Item = Key> {
        loops::flags()
    }
}

#[derive(Debug)]
pub(crate) struct Flags<K> {
    /// Those that were given, as a source of settings.
    pub(crate) layer: Layer,
    keys: PhantomData<K>,
}

fn arg(key: Key) -> Arg {
    let arg = Arg::new(key.name).long(key.flag()).visible_aliases(key.alias);
    let arg = arg.help_heading(key.heading).help(key.help);
    let Some(value) = key.value else { return arg.action(ArgAction::SetTrue) };
    let arg = arg.value_name(value).allow_hyphen_values(FREE_VALUES.contains(&value));
    match key.repeats {
        true => arg.action(ArgAction::Append).help(format!("{}; repeat for more", key.help)),
        false => arg,
    }
}

/// The flag that turns a switch off, such as `no-sandbox`, if it has one in this command.
fn off_flag<K: Keys>(key: Key) -> Option<String> {
    (K::OVERRULES && key.help_when_off.is_some()).then(|| format!("no-{}", key.flag()))
}

fn off_arg<K: Keys>(key: Key) -> Option<Arg> {
    let flag = off_flag::<K>(key)?;
    let arg = Arg::new(flag.clone()).long(flag).action(ArgAction::SetTrue).conflicts_with(key.name);
    Some(arg.help_heading(key.heading).help(key.help_when_off?))
}

impl<K: Keys> Args for Flags<K> {
    fn augment_args(command: Command) -> Command {
        K::all().fold(command, |command, key| command.arg(arg(key)).args(off_arg::<K>(key)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<K: Keys> FromArgMatches for Flags<K> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let layer = K::all().fold(Layer::default(), |layer, key| match key.value {
            None if matches.get_flag(key.name) => layer.with(key.name, true),
            None if off_flag::<K>(key).is_some_and(|flag| matches.get_flag(&flag)) => {
                layer.with(key.name, false)
            }
            None => layer,
            Some(_) => match matches.get_many::<String>(key.name) {
                Some(values) if key.repeats => {
                    layer.with(key.name, Vec::from_iter(values.cloned()))
                }
                values => {
                    values.into_iter().flatten().fold(layer, |to, it| to.with(key.name, &**it))
                }
            },
        });
        Ok(Self { layer, keys: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}

#[cfg(test)]
mod tests {
    use loope_invoke::settings::{Settings, resolve};

    use super::*;

    fn layer(args: &[&str]) -> Layer {
        let command = Flags::<OfRun>::augment_args(Command::new("loope").no_binary_name(true));
        Flags::<OfRun>::from_arg_matches(&command.get_matches_from(args)).unwrap().layer
    }

    #[test]
    fn a_flag_changes_the_settings_just_when_it_is_given() {
        assert_eq!(layer(&[]), Layer::default());
        for key in OfRun::all() {
            let is_on_by_default = matches!(key.name, "fresh_clone" | "sandbox");
            let flag = format!("--{}{}", if is_on_by_default { "no-" } else { "" }, key.flag());
            let value = key.value.map(|value| match key.name {
                "preset" => "thorough",
                "clone" => "a=b",
                "sandbox_write" | "sandbox_read" => "/a",
                "known_failures" | "test_changes" => "allow",
                _ if FREE_VALUES.contains(&value) => "7",
                _ => "word",
            });
            let args: Vec<_> = [flag.as_str()].into_iter().chain(value).collect();
            assert_ne!(resolve(&[&layer(&args)]).unwrap().settings, Settings::default(), "{flag}");
        }
    }

    #[test]
    fn a_negative_value_is_explained_by_its_setting() {
        let error = resolve(&[&layer(&["--timeout", "-5"])]).unwrap_err().to_string();
        assert!(error.starts_with("--timeout: ") && error.contains("-5"), "{error}");
    }
}
