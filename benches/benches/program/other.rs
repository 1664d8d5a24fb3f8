//! Another orchestrator, in the same repository, with an agent that answers at once.
//!
//! The agent reads its prompt on stdin, edits a file, and prints `LOOP_COMPLETE` on its third turn.
//! `LOOPE_BENCH_OTHER_ARGS` is split as a shell would, and in it `{agent}` is that agent's path and
//! `{task}` the requirement. Without it, the program is driven as `ralph` (the crate `ralph-cli`).

use std::path::PathBuf;
use std::{env, fs};

use loope_benches::{Lab, Result, ensure, seconds};
use loope_core::text::shell_quote;
use serde_json::json;

use crate::loope::{TASK, named_by};

const AGENT: &str = r#"cat >/dev/null; echo $$ >>turns.txt
[ $(wc -l <turns.txt) -ge 3 ] || { echo 'Took a turn.'; exit; }
echo LOOP_COMPLETE
"#;

pub(crate) struct Other {
    program: PathBuf,
    args: Vec<String>,
}

impl Other {
    pub(crate) fn from_environment(lab: &Lab) -> Result<Option<Self>> {
        let Some(program) = named_by("LOOPE_BENCH_OTHER")? else { return Ok(None) };
        let args = if let Ok(template) = env::var("LOOPE_BENCH_OTHER_ARGS") {
            let agent = lab.script("agent", AGENT)?.display().to_string();
            let words = shlex::split(&template).ok_or("LOOPE_BENCH_OTHER_ARGS: an open quote")?;
            words
                .iter()
                .map(|word| word.replace("{agent}", &agent).replace("{task}", TASK))
                .collect()
        } else {
            // Ralph's agents end the loop through its `emit` command. JSON is YAML.
            let ralph = shell_quote(&program.to_string_lossy());
            let agent =
                lab.script("agent", &format!("{AGENT}{ralph} emit LOOP_COMPLETE done\n"))?;
            let config = json!({
                "cli": {"backend": "custom", "command": agent, "prompt_mode": "stdin"},
                "event_loop": {"max_iterations": 10},
            });
            lab.write("../ralph.yml", config.to_string())?;
            ["run", "--config", "../ralph.yml", "--no-tui", "--prompt", TASK].map(Into::into).into()
        };
        Ok(Some(Self { program, args }))
    }

    pub(crate) fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// The seconds that it takes. The checkout is put back afterwards.
    pub(crate) fn three_turns(&self, lab: &Lab) -> Result<f64> {
        let head = String::from_utf8(lab.git(&["rev-parse", "HEAD"])?)?;
        let args: Vec<_> = self.args.iter().map(String::as_str).collect();
        let taken = seconds(|| lab.run(&self.program, &args))?;
        let turns = fs::read_to_string(lab.dir.join("turns.txt")).unwrap_or_default();
        let turns = turns.lines().count();
        ensure(turns == 3, format!("{} took {turns} turns in the checkout, not 3", self.name()))?;
        lab.git(&["reset", "--quiet", "--hard", head.trim()])?;
        lab.git(&["clean", "-fdxq", "--exclude=.loope"])?;
        Ok(taken)
    }
}
