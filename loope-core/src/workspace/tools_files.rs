//! The files that a tool writes into the folder where it leaves its mark.

use crate::text::files::{extension, is_in, split};

pub(super) const VENV: &str = "pyvenv.cfg";
pub(super) const CMAKE: &str = "CMakeCache.txt";
const CARGO: &str = ".rustc_info.json";

/// How the paths of a virtual environment begin.
const OF_A_VENV: &str = "lib/python2. lib/python3. lib/pypy lib64 Lib/site-packages/ \
    include/python include/site/ bin/python bin/pypy bin/pip3 bin/activate bin/Activate.ps1";
const AT_THE_TOP_OF_A_VENV: &str = "pyvenv.cfg CACHEDIR.TAG .lock bin/pip";
/// CMake writes these in each folder of a build.
const OF_CMAKE: &str = "CMakeFiles _deps cmake_install.cmake CTestTestfile.cmake";
const AT_THE_TOP_OF_CMAKE: &str =
    "CMakeCache.txt Makefile build.ninja .ninja_log .ninja_deps compile_commands.json";

/// Whether the tool that leaves `mark` has written `file`, which is a path from the mark's folder.
pub(super) fn is_written_by(mark: &str, file: &str) -> bool {
    match mark {
        VENV => {
            is_in(file, AT_THE_TOP_OF_A_VENV)
                || OF_A_VENV.split_whitespace().any(|start| file.starts_with(start))
        }
        CMAKE => {
            is_in(file, AT_THE_TOP_OF_CMAKE)
                || file.split('/').any(|part| is_in(part, OF_CMAKE))
                || is_in(&extension(file), "o a")
        }
        CARGO => {
            let top = split(file).0.split('/').next().unwrap_or_default();
            is_in(file, ".rustc_info.json CACHEDIR.TAG") || is_in(top, "debug release")
        }
        _ => false,
    }
}

/// Packages put their programs and data in these folders, but source may be there too.
pub(super) fn may_be_installed_in_a_venv(file: &str) -> bool {
    file.split_once('/').is_some_and(|(top, _)| is_in(top, "bin Scripts include share etc man"))
}
