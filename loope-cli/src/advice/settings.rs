use loope_invoke::settings::{SettingsCause, SettingsError};

pub(super) fn remedy(error: &SettingsError) -> Option<String> {
    match error.cause {
        SettingsCause::ConfinedInPlace => {
            Some("to work in the checkout, unconfined, pass --in-place and not --sandbox".into())
        }
        SettingsCause::NoScoreCommand => Some("give it with --score-cmd".into()),
        _ => None,
    }
}
