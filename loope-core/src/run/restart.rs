//! What one candidate means for the next: whether a fresh start may help, and what that start is given.

use super::state::{Said, State};
use crate::record::{Point, Request};
use crate::settings::Settings;
use crate::step::CheckResult;
use crate::text::excerpt::first_error;
use crate::text::{first_of, one_line};

const MOST_FINDINGS: usize = 5;
const LONGEST_LINE: usize = 300;

impl State {
    /// Whether it becomes the first of several candidates when it is resumed with `settings`.
    pub fn opens_a_set_with(&self, settings: &Settings) -> bool {
        let may_go_on = self.stop_reason().is_none_or(|it| it.is_resumable() || it.is_stuck());
        let is_open = may_go_on && self.discarded.is_none() && self.landed.is_none();
        self.start.kind.builds() && settings.most_candidates() > 1 && is_open
    }

    /// Whether a check fails on the work just as on the base, and not for a wrong answer: a plugin is
    /// missing, say, or the sandbox denies it something. The next candidate would meet the same.
    pub(crate) fn has_a_broken_check(&self) -> bool {
        let on_the_base = self.baseline.iter().flatten();
        let results = on_the_base.zip(self.checks_on(&self.tree));
        results.zip(&self.settings().checks).any(|((base, work), line)| {
            let lacks_its_tool = |result: &CheckResult| {
                tool_missed_in(&result.excerpt).is_some_and(|tool| {
                    line.contains(tool) && !self.start.requirement.contains(tool)
                })
            };
            let is_denied = !work.is_no_worse() && work.denial.is_some() && base.denial.is_some();
            is_denied
                || (lacks_its_tool(base) && lacks_its_tool(work))
                || (work.is_broken && fails_for_the_same_lack(base, work))
        })
    }

    /// Whether it has every approval that comes before the first turn.
    pub(crate) fn has_leave_to_build(&self) -> bool {
        let has = |point| self.granted.iter().any(|request| request.point == point);
        let may_start = match self.issue_to_approve() {
            Some(_) => has(Point::Issue),
            None => has(Point::Start) || !self.settings().asks_at("start"),
        };
        may_start && (has(Point::Design) || !self.settings().asks_at("design"))
    }

    /// Those approvals. They are about the requirement, and so hold for every try at it.
    pub(crate) fn leave_to_build(&self) -> impl Iterator<Item = &Request> {
        let is_early = |point| matches!(point, Point::Start | Point::Issue | Point::Design);
        self.granted.iter().filter(move |request| is_early(request.point))
    }

    /// Its contract, if a person has approved or written that. One that only an agent has seen may be
    /// the very reason why the run got stuck.
    pub(crate) fn contract_of_a_person(&self) -> Option<String> {
        let is_approved = self.granted.iter().any(|request| request.point == Point::Design);
        let contract = self.contract().filter(|_| is_approved || self.edited_contract.is_some());
        contract.map(Into::into)
    }

    pub(crate) fn times_sent_back(&self) -> usize {
        self.said.iter().filter(|said| matches!(said, Said::AgainstTheWork(_))).count()
    }

    /// A few lines on how it failed. They have none of its code, and nothing that its implementer said.
    pub(crate) fn failure_in_brief(&self) -> String {
        let detail = self.halt.as_ref().map_or("", |halt| &halt.detail);
        let mut lines = vec![format!("It ended so: {}", before_any_code(detail))];
        let failing = self.checks_on(&self.tree).filter(|check| !check.is_no_worse());
        let errors = failing.filter_map(|check| first_error(&check.excerpt));
        lines.extend(errors.map(|error| format!("A check said: {}", before_any_code(error))));
        let defects = self.open_defects();
        let defects = defects.map(|it| format!("A review found: {}", before_any_code(&it.text)));
        lines.extend(first_of(defects, MOST_FINDINGS));
        lines.join("\n")
    }
}

fn fails_for_the_same_lack(base: &CheckResult, work: &CheckResult) -> bool {
    // In a suite that the task is to make pass, every test may well fail on the base too.
    let is_a_wrong_answer = |error: &str| {
        let error = error.to_lowercase();
        ["assert", "expect", "notimplemented", "not implemented"]
            .iter()
            .any(|it| error.contains(it))
    };
    let error = first_error(&work.excerpt);
    error.is_some_and(|it| !is_a_wrong_answer(it)) && error == first_error(&base.excerpt)
}

/// The module, script, target or subcommand that a launcher such as `python -m` says it cannot find.
fn tool_missed_in(output: &str) -> Option<&str> {
    const BEFORE_IT: [&str; 4] =
        [": No module named ", "Missing script: ", "No rule to make target ", "no such command: "];
    // An import that fails is one of the work's own, and quotes the name.
    let lines = output.lines().filter(|line| !line.contains("ModuleNotFoundError"));
    let mut rests = lines.flat_map(|line| BEFORE_IT.iter().filter_map(|it| line.split_once(it)));
    let name = rests.next()?.1.split_whitespace().next()?;
    Some(name.trim_matches(|c: char| !c.is_alphanumeric())).filter(|name| !name.is_empty())
}

fn before_any_code(text: &str) -> String {
    one_line(text.split("```").next().unwrap_or_default(), LONGEST_LINE)
}

#[test]
fn a_suite_that_lacks_a_plugin_is_told_from_one_that_waits_for_the_work() {
    let said = |excerpt: &str| CheckResult { excerpt: excerpt.into(), ..CheckResult::default() };
    let lack = said("E   ModuleNotFoundError: No module named 'pytest_asyncio'");
    let wrong = said("E   assert 41 == 42");
    assert!(fails_for_the_same_lack(&lack, &lack));
    assert!(!fails_for_the_same_lack(&wrong, &wrong));
    assert!(!fails_for_the_same_lack(&lack, &said("E   SyntaxError: invalid syntax")));
}

#[test]
fn a_missing_tool_is_told_from_a_module_that_the_work_is_to_add() {
    assert_eq!(tool_missed_in("/usr/bin/python3: No module named pytest"), Some("pytest"));
    assert_eq!(tool_missed_in("npm error Missing script: \"test:unit\""), Some("test:unit"));
    assert_eq!(tool_missed_in("make: *** No rule to make target 'check'.  Stop."), Some("check"));
    assert_eq!(tool_missed_in("ModuleNotFoundError: No module named 'calc'"), None);
}
