//! How a setting is declared, once: its field, default, reader, flag and help.

/// The headings of `--help`.
pub(crate) const CHECKS: &str = "Checks and approvals";
pub(crate) const AGENTS: &str =
    "Agents (claude, codex, opencode, gemini, copilot, qwen or your own; NAME[:MODEL])";
pub(crate) const CANDIDATES: &str = "Several tries (the caps count over all of them)";
pub(crate) const LIMITS: &str = "Limits (a TIME is seconds, or like 10m or 1h30m)";
pub(crate) const WORKSPACE: &str = "Workspace";

/// A setting as a command line offers it. Give what was typed to [`Layer::with`](super::Layer::with).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Key {
    /// Its name in a file.
    pub name: &'static str,
    /// What it means, in a line.
    pub help: &'static str,
    /// The group that it is listed in.
    pub heading: &'static str,
    /// A word for its value, such as `TIME`. A switch has none.
    pub value: Option<&'static str>,
    /// Whether it may be given several times, and is then a list.
    pub repeats: bool,
    /// Another name that it goes by.
    pub alias: Option<&'static str>,
    /// Whether a run that is resumed may change it.
    pub is_limit: bool,
    /// For a switch that also has a flag `--no-NAME`: what that means.
    pub help_when_off: Option<&'static str>,
    /// Tables can be set only in a file.
    pub(crate) is_table: bool,
    pub(crate) is_for_loops: bool,
    /// What it means for a loop, if that is something else.
    pub(crate) loop_help: Option<&'static str>,
}

impl Key {
    /// Its flag, without the dashes in front.
    pub fn flag(&self) -> String {
        flag_of(self.name)
    }

    pub(crate) const fn switch(heading: &'static str) -> Self {
        Self {
            name: "",
            help: "",
            heading,
            value: None,
            repeats: false,
            alias: None,
            is_limit: false,
            help_when_off: None,
            is_table: false,
            is_for_loops: false,
            loop_help: None,
        }
    }

    pub(crate) const fn one(value: &'static str, heading: &'static str) -> Self {
        Self { value: Some(value), ..Self::switch(heading) }
    }

    pub(crate) const fn many(value: &'static str, heading: &'static str) -> Self {
        Self { repeats: true, ..Self::one(value, heading) }
    }

    pub(crate) const fn table() -> Self {
        Self { is_table: true, ..Self::switch("") }
    }

    pub(crate) const fn limit(self) -> Self {
        Self { is_limit: true, ..self }
    }

    pub(crate) const fn loops(self) -> Self {
        Self { is_for_loops: true, ..self }
    }

    pub(crate) const fn loops_as(self, help: &'static str) -> Self {
        Self { loop_help: Some(help), ..self.loops() }
    }

    pub(crate) const fn off_as(self, help: &'static str) -> Self {
        Self { help_when_off: Some(help), ..self }
    }

    pub(crate) const fn named(self, name: &'static str, help: &'static str) -> Self {
        Self { name, help: help.trim_ascii(), ..self }
    }
}

pub(super) fn flag_of(key: &str) -> String {
    if key == "checks" { "verify-cmd".into() } else { key.replace('_', "-") }
}

/// Declares a struct of settings, its defaults, its `KEYS` and its `set`. Each field reads:
///
/// ```text
/// /// What it means: the field's documentation, and its flag's help.
/// name: Type = default, how(reader), key;
/// ```
///
/// `how` is a function of [`super::value::put`]. Fields after `..` have no key.
macro_rules! declare {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $(
                $(#[doc = $help:literal])+
                $(#[serde($($serde:tt)+)])?
                $field:ident: $type:ty = $default:expr, $how:ident($reader:expr), $key:expr;
            )+
            $(.. $($(#[$other_meta:meta])* $other:ident: $other_type:ty;)+)?
        }
    ) => {
        $(#[$meta])*
        pub struct $name {
            $($(#[doc = $help])+ $(#[serde($($serde)+)])? pub $field: $type,)+
            $($($(#[$other_meta])* #[serde(skip)] pub $other: $other_type,)+)?
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ $($($other: Default::default(),)+)? }
            }
        }

        impl $name {
            pub(crate) const KEYS: &[Key] =
                &[$($key.named(stringify!($field), concat!($($help),+))),+];

            /// Reads `value` into the field called `key`. `None` if there is no such field.
            pub(crate) fn set(&mut self, key: &str, value: &serde_json::Value) -> Option<Read<()>> {
                use $crate::settings::value::put;
                match key {
                    $(stringify!($field) => Some(put::$how(&mut self.$field, value, $reader)),)+
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use declare;
