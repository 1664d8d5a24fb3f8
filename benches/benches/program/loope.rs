//! The program to measure, and its agents.

use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Instant;
use std::{env, io};

use loope_benches::{Lab, Result, ensure};
use loope_core::record::Record;
use serde_json::Value;

pub(crate) const TASK: &str = "Take the next turn";

const CLAUDE: &str = r#"
case " $* " in *" -p "* | *" --print "*) ;; *) echo '2.1.358 (Claude Code)'; exit ;; esac
cat >/dev/null; echo $$ >>turns.txt
[ -z "$PAUSE" ] || sleep "$PAUSE"
eval "$EDIT"
echo '{"type":"system","subtype":"init","session_id":"s1","model":"scripted"}'
[ -z "$FLOOD" ] || cat "$FLOOD"
echo '{"type":"result","subtype":"success","is_error":false,"result":"Done.","total_cost_usd":0.01,"model_usage_since_last_result":{"m":{"inputTokens":1,"outputTokens":1,"costUSD":0.01}}}'
"#;

const CODEX: &str = r#"
case " $* " in *" exec "*) ;; *) echo 'codex-cli 0.177.3'; exit ;; esac
cat >/dev/null; [ $(wc -l <turns.txt) -lt "$TURNS" ] && verdict=BLOCK || verdict=PASS
[ -z "$PAUSE" ] || sleep "$PAUSE"
echo '{"type":"thread.started","thread_id":"t1"}'
echo '{"type":"turn.started"}'
echo '{"type":"item.completed","item":{"id":"i","type":"agent_message","text":"VERDICT: '$verdict'"}}'
echo '{"type":"turn.completed","usage":{"input_tokens":1,"cached_input_tokens":0,"output_tokens":1}}'
"#;

/// A project whose reviewer passes the implementer's turn number `turns`.
pub(crate) fn lab(turns: u32) -> Result<Lab> {
    let mut lab = Lab::new()?;
    lab.script("claude", CLAUDE)?;
    lab.script("codex", CODEX)?;
    lab.env.insert("TURNS", turns.to_string().into());
    Ok(lab)
}

/// The program that `LOOPE_BENCH_BINARY` names, or else a release build.
pub(crate) fn binary() -> Result<&'static Path> {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    if let Some(binary) = BINARY.get() {
        return Ok(binary);
    }
    let found = named_by("LOOPE_BENCH_BINARY")?.map_or_else(build, Ok)?;
    Ok(BINARY.get_or_init(|| found))
}

/// Cargo runs a benchmark in its package's folder, so a relative path is taken from the top.
pub(crate) fn named_by(variable: &str) -> Result<Option<PathBuf>> {
    let Some(path) = env::var_os(variable) else { return Ok(None) };
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(path);
    ensure(path.is_file(), format!("{variable}: there is no file {}", path.display()))?;
    Ok(Some(path))
}

fn build() -> Result<PathBuf> {
    let args = ["build", "--quiet", "--release", "-p", "loope-cli", "--message-format=json"];
    let output = Command::new(env!("CARGO")).args(args).stderr(Stdio::inherit()).output()?;
    ensure(output.status.success(), "`cargo build --release -p loope-cli` fails")?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let built = messages.flatten().filter_map(|it| it["executable"].as_str().map(PathBuf::from));
    Ok(built.last().ok_or("cargo built no program")?)
}

pub(crate) struct Measured {
    pub(crate) id: String,
    pub(crate) seconds: f64,
    pub(crate) peak_mib: f64,
}

/// One run, which must converge after `iterations` of implement, check and review.
pub(crate) fn converge(lab: &Lab, flags: &[&str], iterations: usize) -> Result<Measured> {
    let (out, err) = (lab.root.join("out"), lab.root.join("err"));
    let check = if flags.contains(&"--verify-cmd") { &[][..] } else { &["--verify-cmd", "true"] };
    let args = [&["run", "--json"], check, flags, &[TASK]].concat();
    let mut command = lab.command(binary()?, &args);
    command.stdout(File::create(&out)?).stderr(File::create(&err)?);
    let began = Instant::now();
    let peak_mib = wait_for_peak_mib(command.spawn()?.id().try_into()?)?;
    let seconds = began.elapsed().as_secs_f64();
    let record: Record = serde_json::from_slice(&fs::read(out)?).unwrap_or_default();
    let is_whole = record.converged && record.steps.len() == 3 * iterations;
    ensure(is_whole, format!("the run went wrong: {}", fs::read_to_string(err)?))?;
    Ok(Measured { id: record.id, seconds, peak_mib })
}

/// Reaps a child. The peak is that of the largest process among it and its descendants.
#[allow(unsafe_code)]
fn wait_for_peak_mib(pid: libc::pid_t) -> io::Result<f64> {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: both pointers are to live values, and `usage` is valid when zeroed.
    let (reaped, usage) =
        unsafe { (libc::wait4(pid, &mut 0, 0, usage.as_mut_ptr()), usage.assume_init()) };
    let per_mib = if cfg!(target_os = "macos") { 1024.0 * 1024.0 } else { 1024.0 };
    if reaped == pid {
        Ok(usage.ru_maxrss as f64 / per_mib)
    } else {
        Err(io::Error::last_os_error())
    }
}
