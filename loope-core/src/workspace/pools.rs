//! The names of the projects' folders of workspaces.

use crate::naming::stable_hash;

/// The end of the name of the pool of the checkout at the path `top`.
pub fn ending(top: &[u8]) -> String {
    format!("-{:016x}", stable_hash(top))
}

/// Whether `name` is that of some project's pool, such as `shop-2f3c2dfc077e3ec2`.
pub fn is_a_pools_name(name: &str) -> bool {
    let hash = name.rsplit_once('-').map_or("", |(_, hash)| hash);
    hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[test]
fn a_pool_is_told_from_the_users_other_folders() {
    assert!(is_a_pools_name(&format!("shop{}", ending(b"/src/shop"))));
    assert!(!is_a_pools_name("my-project") && !is_a_pools_name("2f3c2dfc077e3ec2"));
}
