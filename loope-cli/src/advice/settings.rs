use loope_invoke::settings::{SettingsCause, SettingsError};

pub(super) fn remedy(error: &SettingsError) -> Option<String> {
    match error.cause {
        SettingsCause::ConfinedInPlace => Some("leave out --in-place, or pass --no-sandbox".into()),
        SettingsCause::NoScoreCommand => Some("give it with --score-cmd".into()),
        _ => None,
    }
}
