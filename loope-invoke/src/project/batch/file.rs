//! Where a batch's tasks come from.

use std::path::{Path, PathBuf};

use loope_core::batch::machine::TaskPath;
use loope_core::tasks::{self, TaskFile};
use loope_store::dir::Dir;

use crate::error::Result;
use crate::project::Project;
use crate::system::read_file;

pub(super) enum Source {
    /// Or a folder.
    File(PathBuf),
    Text {
        name: String,
        text: String,
    },
    /// The open issues that have it.
    Label(String),
}

impl Source {
    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Text { name, .. } => name.clone(),
            Self::Label(label) => format!("issues-{label}"),
        }
    }

    pub(super) fn path_in(&self, project: &Project) -> TaskPath {
        match self {
            Self::File(path) => project.task_path(path),
            Self::Text { .. } | Self::Label(_) => TaskPath::named(&self.name()),
        }
    }

    pub(super) fn label(&self) -> Option<String> {
        if let Self::Label(label) = self { Some(label.clone()) } else { None }
    }

    /// `tag` picks one of the lists in a file of Task Master's. Issues are read later, by the machine.
    pub(super) fn read(&self, tag: Option<&str>) -> Result<TaskFile> {
        match self {
            Self::File(path) => read_tasks(path, tag),
            Self::Text { name, text } => Ok(tasks::from_file(name, text, tag)?),
            Self::Label(_) => Ok(TaskFile::default()),
        }
    }
}

fn read_tasks(path: &Path, tag: Option<&str>) -> Result<TaskFile> {
    let name = path.display().to_string();
    if !path.is_dir() {
        return Ok(tasks::from_file(&name, &read_file(path)?, tag)?);
    }
    let mut files = Vec::new();
    for file in Dir::open(path)?.names()?.into_iter().filter(|file| tasks::is_task_file(file)) {
        let text = read_file(&path.join(&file))?;
        files.push((file, text));
    }
    Ok(tasks::from_folder(name.trim_end_matches('/'), files)?)
}

impl Project {
    pub(in crate::project) fn task_path(&self, path: &Path) -> TaskPath {
        let resolved = path.canonicalize().unwrap_or(path.into());
        // The project's top may itself be a folder of tasks, and is then known by its own name.
        let resolved = if resolved == self.root() {
            resolved.to_string_lossy().into()
        } else {
            self.repo.relative(&resolved)
        };
        TaskPath { resolved, given: path.to_string_lossy().into() }
    }
}
