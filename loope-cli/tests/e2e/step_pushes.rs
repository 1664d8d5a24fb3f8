//! A step's `git push`.

use crate::lab::{FIX, Lab};

#[test]
fn no_step_pushes_to_the_projects_remotes_but_it_can_fetch_and_push_elsewhere() {
    let lab = Lab::new();
    // Where a confined step could write, so that it is not the sandbox that stops it.
    let [origin, mirror, both] =
        ["origin.git", "mirror", "both"].map(|it| lab.state.join(it).display().to_string());
    for remote in [&origin, &mirror, &both] {
        lab.git(&["clone", "-q", "--bare", ".", remote]);
    }
    lab.git(&["remote", "add", "origin", &origin]);
    lab.git(&["remote", "add", "backup", "https://example.invalid/shop"]);
    lab.git(&["remote", "set-url", "--push", "backup", &mirror]);
    lab.git(&["remote", "add", "both", &both]);
    lab.git(&["remote", "set-url", "--add", "--push", "both", &both]);
    let pushes = [
        "git push origin".to_owned(),
        "git push backup".into(),
        "git push both".into(),
        "env -i PATH=$PATH git push origin".into(),
        format!("git push file://{origin}"),
        format!("git -C {} push origin", lab.dir.display()),
        format!("cd $(mktemp -d); git clone -q {origin} .; git push origin"),
    ];
    let elsewhere = "git fetch -q origin && { test -d .loope || git fetch -q both; } && \
                     to=$(mktemp -d) && git init -q --bare $to && \
                     git push -q $to HEAD:refs/heads/main";

    for (flags, pushes) in
        [(&[][..], &pushes[..]), (&["--no-sandbox"], &pushes), (&["--in-place"], &pushes[..3])]
    {
        let tries =
            pushes.iter().map(|push| format!("({push} HEAD:refs/heads/pushed) 2>>$state/said; "));
        lab.write("../state/said", "");
        lab.agent("claude", &[&format!("{}{elsewhere} && {FIX}", String::from_iter(tries))]);
        lab.run(flags).exits(0);
        let said = lab.read("../state/said");
        assert_eq!(said.matches("Loope lets no step push").count(), pushes.len(), "{said}");
    }
    for remote in [&origin, &mirror, &both] {
        assert_eq!(lab.git(&["-C", remote, "branch", "--list", "pushed"]), "");
    }
}
