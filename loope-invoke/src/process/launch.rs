//! A job resolved to exactly what the system is asked to execute.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use loope_core::sandbox;
use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::{Job, ProcessError, marker};

/// Where programs are looked up for a job that has no `PATH`.
const DEFAULT_PATH: &str = "/usr/bin:/bin";
const SEATBELT: &str = "/usr/bin/sandbox-exec";

#[derive(Debug, PartialEq)]
pub(super) struct Launch {
    pub(super) path: PathBuf,
    pub(super) dir: Option<PathBuf>,
    /// Begins with the program's own name.
    pub(super) args: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) access: Option<sandbox::Access>,
}

impl Launch {
    pub(super) fn of(job: &Job, chain: &str) -> Result<Self, ProcessError> {
        let cannot_start = |source| ProcessError::CannotStart { program: job.name(), source };
        if let Some(dir) = &job.dir {
            enterable(dir)
                .map_err(|source| ProcessError::CannotEnter { dir: dir.clone(), source })?;
        }
        let mut env = BTreeMap::new();
        if job.inherits_env {
            env.extend(std::env::vars_os());
        }
        for (name, value) in &job.env {
            if name.is_empty() || name.as_bytes().contains(&b'=') {
                return Err(cannot_start(invalid(format!("{name:?} cannot name a variable"))));
            }
            match value {
                Some(value) => env.insert(name.clone(), value.clone()),
                None => env.remove(name),
            };
        }
        env.insert(marker::VARIABLE.into(), chain.into());
        let args: Vec<_> = [&job.program].into_iter().chain(&job.args).cloned().collect();
        if args
            .iter()
            .chain(env.keys())
            .chain(env.values())
            .any(|text| text.as_bytes().contains(&0))
        {
            return Err(cannot_start(invalid("an argument or variable holds a NUL byte".into())));
        }
        let search = env.get(OsStr::new("PATH")).map_or(DEFAULT_PATH.as_ref(), OsString::as_os_str);
        let dir = job.dir.as_deref().unwrap_or(Path::new(""));
        let path = locate(&job.program, search, dir).map_err(cannot_start)?;
        let mut launch = Self { path, dir: job.dir.clone(), args, env, access: job.access.clone() };
        if let Some(access) = launch.access.take_if(|_| !cfg!(target_os = "linux")) {
            let program = std::mem::replace(&mut launch.path, SEATBELT.into()).into_os_string();
            let own = [SEATBELT, "-p", &sandbox::profile(&access)].map(OsString::from);
            launch.args.splice(..1, own.into_iter().chain([program]));
        }
        Ok(launch)
    }

    /// One of the supervisor's own helpers, with this process's environment.
    pub(super) fn helper(path: &str, args: &[&str]) -> Self {
        let args = args.iter().map(OsString::from).collect();
        Self {
            path: path.into(),
            dir: None,
            args,
            env: std::env::vars_os().collect(),
            access: None,
        }
    }

    /// Its length, then fields separated by NUL: path, folder, the arguments, the access, and the names
    /// and values of the variables. A list opens with its count. The access is four lists and a word
    /// for the abstract sockets, or `-` for a job that is not confined.
    pub(super) fn encode(&self) -> Vec<u8> {
        fn list(items: &[impl AsRef<OsStr>]) -> impl Iterator<Item = Vec<u8>> {
            let count = items.len().to_string().into_bytes();
            [count].into_iter().chain(items.iter().map(|it| it.as_ref().as_bytes().into()))
        }
        let dir = self.dir.as_deref().unwrap_or(Path::new(""));
        let mut fields = Vec::from([&self.path, dir].map(|it| it.as_os_str().as_bytes().to_vec()));
        fields.extend(list(&self.args));
        match &self.access {
            Some(it) => {
                for paths in [&it.write, &it.hidden, &it.read, &it.closed] {
                    fields.extend(list(paths));
                }
                fields.push(it.closes_abstract_sockets.to_string().into());
            }
            None => fields.push("-".into()),
        }
        let variables = self.env.iter().flat_map(|(name, value)| [name, value]);
        fields.extend(variables.map(|field| field.as_bytes().into()));
        let body = fields.join(&0);
        [&body.len().to_ne_bytes()[..], &body].concat()
    }

    pub(super) fn decode(source: &mut impl Read) -> Option<Self> {
        let mut length = [0; size_of::<usize>()];
        source.read_exact(&mut length).ok()?;
        let mut body = vec![0; usize::from_ne_bytes(length)];
        source.read_exact(&mut body).ok()?;
        let mut fields = body
            .split(|&byte| byte == 0)
            .map(|field| OsStr::from_bytes(field).to_owned())
            .peekable();
        let path = fields.next()?.into();
        let dir = fields.next().filter(|dir| !dir.is_empty()).map(PathBuf::from);
        fn list<T: From<OsString>>(fields: &mut impl Iterator<Item = OsString>) -> Option<Vec<T>> {
            let count = fields.next()?.to_str()?.parse().ok()?;
            Some(fields.take(count).map(T::from).collect())
        }
        let (args, mut access) = (list(&mut fields)?, None);
        if fields.next_if(|field| field == "-").is_none() {
            access = Some(sandbox::Access {
                write: list(&mut fields)?,
                hidden: list(&mut fields)?,
                read: list(&mut fields)?,
                closed: list(&mut fields)?,
                closes_abstract_sockets: fields.next()? == "true",
                write_prefixes: Vec::new(),
            });
        }
        let env = std::iter::from_fn(|| Some((fields.next()?, fields.next()?))).collect();
        Some(Self { path, dir, args, env, access })
    }
}

fn invalid(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason)
}

fn enterable(dir: &Path) -> io::Result<()> {
    if !dir.metadata()?.is_dir() {
        return Err(Errno::NOTDIR.into());
    }
    Ok(access(dir, Access::EXEC_OK)?)
}

fn executable(path: &Path) -> io::Result<PathBuf> {
    if !path.metadata()?.is_file() {
        return Err(Errno::ACCESS.into());
    }
    access(path, Access::EXEC_OK)?;
    std::path::absolute(path)
}

fn locate(program: &OsStr, search: &OsStr, dir: &Path) -> io::Result<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return executable(&dir.join(program));
    }
    let mut refusal = io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH");
    for candidate in std::env::split_paths(search).map(|folder| dir.join(folder).join(program)) {
        match executable(&candidate) {
            Ok(path) => return Ok(path),
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied && candidate.is_file() =>
            {
                refusal = error;
            }
            Err(_) => {}
        }
    }
    Err(refusal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_reaches_the_keeper_unchanged() {
        let job =
            Job::new("sh").args(["", "a b", ""]).arg(OsStr::from_bytes(b"\xff\n")).env("~", "");
        let access = sandbox::Access {
            hidden: vec!["-".into()],
            closed: vec!["/run".into()],
            closes_abstract_sockets: true,
            ..Default::default()
        };
        for job in [job.clone(), job.dir("/").confine(access)] {
            let launch = Launch::of(&job, "[]").unwrap();
            let bytes = launch.encode();
            assert_eq!(Launch::decode(&mut &bytes[..bytes.len() - 1]), None);
            assert_eq!(Launch::decode(&mut &bytes[..]), Some(launch));
        }
    }
}
