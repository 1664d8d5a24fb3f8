//! Work that no snapshot can hold. It is put in plain files before its workspace is reset.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use loope_core::only_copy::{IGNORED, REFUSED, SUBMODULES};
use loope_core::text::secrets::Secrets;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use crate::error::Result;
use crate::git::{Kind, LARGEST_FILE, WorkTree, os_path};

/// Copies what the last snapshot of `files` left out to `to`. Edits in submodules become one patch.
pub(super) fn keep(files: &WorkTree, to: &StepFiles, secrets: &Secrets) -> Result<()> {
    let mut patch =
        files.edited_submodules.first().map(|_| to.create_kept(SUBMODULES)).transpose()?;
    keep_below("", files, (to, &mut patch), secrets)
}

/// Copies the `content` of the ignored file at `path` to `to`.
pub(crate) fn keep_ignored(
    path: &Path,
    content: &[u8],
    to: &StepFiles,
    secrets: &Secrets,
) -> Result<()> {
    let name = to.kept_name(IGNORED, &path.to_string_lossy());
    Ok(copy_masked(content, to.create_kept(&name)?, secrets)
        .map_err(|it| to.dir.failed(name, it))?)
}

/// `folder` is where `files` lies in the project: empty, or with a slash at its end.
fn keep_below(
    folder: &str,
    files: &WorkTree,
    (to, patch): (&StepFiles, &mut Option<File>),
    secrets: &Secrets,
) -> Result<()> {
    for refused in &files.refused {
        // A pipe holds no work, and neither a huge file nor another user's can be kept.
        let file = Dir::open(files.git.dir())?.open_file(os_path(&refused.path)).ok().flatten();
        if let Some(file) = file.filter(|it| it.metadata().is_ok_and(|it| it.len() <= LARGEST_FILE))
        {
            let name = to.kept_name(REFUSED, &format!("{folder}{}", refused.path));
            copy_masked(file, to.create_kept(&name)?, secrets)
                .map_err(|it| to.dir.failed(name, it))?;
        }
    }
    if files.edited_submodules.is_empty() {
        return Ok(());
    }
    let all = WorkTree::submodules(&files.git)?.into_iter();
    for (path, commit) in all.filter(|(path, _)| files.edited_submodules.contains(path)) {
        let git = files.git.in_submodule(&path);
        let (mut inner, folder) = (WorkTree::new(git, Kind::Workspace), format!("{folder}{path}/"));
        let tree = inner.snapshot()?;
        let prefixes = [format!("--src-prefix=a/{folder}"), format!("--dst-prefix=b/{folder}")];
        let diff =
            inner.git.run(&["diff-tree", "-r", "--binary", "-p", &commit, &tree]).args(prefixes);
        diff.stream(&mut |bytes| {
            patch.iter_mut().try_for_each(|it| it.write_all(bytes)).map(|()| true)
        })?;
        keep_below(&folder, &inner, (to, patch), secrets)?;
    }
    Ok(())
}

fn copy_masked(from: impl Read, mut to: File, secrets: &Secrets) -> io::Result<()> {
    let (mut from, mut mask) = (BufReader::new(from), secrets.stream());
    while let bytes @ [_, ..] = from.fill_buf()? {
        let length = bytes.len();
        to.write_all(mask.push(bytes))?;
        from.consume(length);
    }
    to.write_all(&mask.finish())
}
