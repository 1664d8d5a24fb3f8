//! A JUnit XML report.

use std::io::{BufRead, Read};

use quick_xml::events::{BytesStart, Event};

use super::error::ReadError;
use super::run::Run;
use crate::suite::results::Status;
use crate::text::decode_lossy;
use crate::text::files::is_in;

const LARGEST_REPORT: u64 = 256 << 20;
const DEEPEST: usize = 64;

pub(super) fn read(input: &mut dyn BufRead, run: &mut Run) -> Result<(), ReadError> {
    let mut bytes = Vec::new();
    input.take(LARGEST_REPORT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_REPORT {
        return Err(ReadError::TooLarge);
    }
    let text = decode_lossy(&bytes);
    let mut xml = quick_xml::Reader::from_str(&text);
    xml.config_mut().expand_empty_elements = true;
    let mut depth = 0_usize;
    let mut suite = String::new();
    let mut case = None::<(Status, String, String)>;
    // node:test writes a failure for a test that is marked as still to do, and exits with 0.
    let mut is_to_do = false;
    while depth < DEEPEST {
        match xml.read_event() {
            Ok(Event::Start(tag)) => {
                depth += 1;
                run.is_finished = false;
                match (&*tag.local_name().as_ref().to_ascii_lowercase(), &mut case) {
                    ("testsuite", _) => suite = attribute(&tag, "name").unwrap_or_default(),
                    ("testcase", _) => {
                        case = Some(case_of(&tag, &suite));
                        is_to_do = false;
                    }
                    ("failure" | "error", Some(_)) if is_to_do || is_only_risky(&tag) => {}
                    ("failure" | "error", Some((status, ..))) => *status = Status::Failed,
                    ("failure" | "error", None) => run.test(Status::Failed, &suite, ""),
                    ("skipped", Some((status, ..))) if has_type(&tag, "todo") => {
                        *status = Status::Skipped;
                        is_to_do = true;
                    }
                    ("skipped", Some((status @ Status::Passed, ..))) => *status = Status::Skipped,
                    _ => {}
                }
            }
            Ok(Event::End(tag)) => {
                depth = depth.saturating_sub(1);
                run.is_finished = depth == 0;
                let is_case = tag.local_name().as_ref().eq_ignore_ascii_case("testcase");
                if let Some((status, group, name)) = case.take_if(|_| is_case) {
                    run.test(status, &group, &name);
                }
            }
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => {}
            Err(error) => return Err(ReadError::Malformed { problem: error.to_string() }),
        }
    }
    Err(ReadError::Malformed { problem: format!("it has more than {DEEPEST} levels") })
}

/// PHPUnit up to version 9 writes an error for a test that it finds risky, and lets that test pass.
fn is_only_risky(tag: &BytesStart) -> bool {
    const KINDS: &str = "RiskyTestError OutputError UnintentionallyCoveredCodeError \
                         CoveredCodeNotExecutedException MissingCoversAnnotationException";
    let kind = attribute(tag, "type").unwrap_or_default();
    kind.starts_with("PHPUnit")
        && kind.rsplit(['\\', '_']).next().is_some_and(|it| is_in(it, KINDS))
}

fn has_type(tag: &BytesStart, wanted: &str) -> bool {
    attribute(tag, "type").is_some_and(|kind| kind == wanted)
}

fn case_of(tag: &BytesStart, suite: &str) -> (Status, String, String) {
    // GoogleTest and CTest say so in an attribute.
    let status = match attribute(tag, "status").unwrap_or_default().to_lowercase().as_str() {
        "notrun" | "disabled" | "skipped" => Status::Skipped,
        "fail" | "failed" => Status::Failed,
        _ => Status::Passed,
    };
    let group = attribute(tag, "classname").or_else(|| attribute(tag, "file"));
    (status, group.unwrap_or(suite.into()), attribute(tag, "name").unwrap_or_default())
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = tag.attributes();
    let mut all = attributes.with_checks(false).map_while(Result::ok);
    let found = all.find(|it| it.key.as_ref().eq_ignore_ascii_case(name))?;
    let text = &found.value;
    let text = quick_xml::escape::unescape(text).map_or(text.to_string(), String::from);
    Some(text).filter(|text| !text.is_empty())
}
