//! Whose words on GitHub count: those of people who can write to the repository.

/// GitHub's answer to the question what a person may do in a repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permission {
    /// `admin`, `write`, `read` or `none`. A maintainer has `write`, and a triager `read`.
    Level(String),
    /// There is no such user, as with a bot.
    NoSuchUser,
    /// GitHub answers 403, as it does if the user who asks cannot push.
    Hidden,
}

/// What a comment or an issue itself says of its author.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// Its `authorAssociation`, such as `MEMBER`.
    pub association: Option<String>,
    /// Its `authorCanPushToRepository`, which only a review has.
    pub can_push: Option<bool>,
}

/// Whether an author may write to the repository. GitHub's label `MEMBER` or `COLLABORATOR` also goes
/// to people who can only read, so it counts only if GitHub hides both their permission and whether
/// they can push.
pub fn has_write_access(permission: &Permission, standing: &Standing) -> bool {
    match permission {
        Permission::Level(level) => matches!(level.as_str(), "admin" | "write"),
        Permission::NoSuchUser => false,
        Permission::Hidden => {
            let association = standing.association.as_deref();
            let belongs = matches!(association, Some("OWNER" | "MEMBER" | "COLLABORATOR"));
            standing.can_push.unwrap_or(belongs)
        }
    }
}

#[test]
fn the_association_counts_only_where_nothing_better_is_known() {
    let level = |level: &str| Permission::Level(level.into());
    for (permission, association, can_push, expected) in [
        (level("write"), "NONE", None, true),
        (level("admin"), "CONTRIBUTOR", None, true),
        (level("read"), "MEMBER", None, false),
        (Permission::NoSuchUser, "OWNER", None, false),
        (Permission::Hidden, "OWNER", None, true),
        (Permission::Hidden, "COLLABORATOR", None, true),
        (Permission::Hidden, "CONTRIBUTOR", None, false),
        (Permission::Hidden, "MEMBER", Some(false), false),
        // A member who keeps that private looks like a contributor from outside.
        (Permission::Hidden, "CONTRIBUTOR", Some(true), true),
    ] {
        let standing = Standing { association: Some(association.into()), can_push };
        assert_eq!(
            has_write_access(&permission, &standing),
            expected,
            "{permission:?} {standing:?}"
        );
    }
    assert!(!has_write_access(&Permission::Hidden, &Standing::default()));
}
