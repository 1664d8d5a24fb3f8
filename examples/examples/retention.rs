//! Keeps the last two tick groups in a folder, as a standing loop does with its `outputs/`.

use loope_invoke::retention::Retention;

fn main() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let ticks =
        (1..=4).flat_map(|n| [format!("tick{n}-prompt.md"), format!("tick{n}-result.json")]);
    for name in ticks.chain(["README.txt".into()]) {
        std::fs::write(dir.path().join(name), "")?;
    }

    let collected = loope_store::collect(dir.path(), Retention::new(2), false);
    println!("removed {}", collected.removed.join(", "));
    assert_eq!((collected.removed.len(), collected.warnings.len()), (4, 0));
    assert!(dir.path().join("tick3-prompt.md").exists() && dir.path().join("README.txt").exists());
    Ok(())
}
