use loope_invoke::record::{Finding, FindingState, Severity};

use crate::terminal::{ATTENTION, DIM, GOOD, Line, Page};

pub(crate) fn blocks(finding: &Finding) -> bool {
    finding.state == FindingState::Open && finding.severity == Severity::Defect
}

pub(crate) fn one(page: &mut Page, indent: usize, finding: &Finding) {
    let (style, state) = match finding.state {
        _ if blocks(finding) => (ATTENTION, ""),
        FindingState::Resolved => (GOOD, " fixed"),
        FindingState::Dismissed => (DIM, " dismissed"),
        _ => (DIM, " note"),
    };
    let label = Line::new().padded(indent).styled(style, format!("{}{state} ", finding.id));
    let hang = label.width();
    let place = finding.place().map(|place| place + ": ").unwrap_or_default();
    page.item(label, &(place + &finding.text));
    if let Some(reason) = finding.reason.as_deref().filter(|reason| !reason.is_empty()) {
        page.item(Line::new().padded(hang).dim("ruling: "), reason);
    }
}

pub(crate) fn section<'a>(page: &mut Page, heading: &str, all: impl Iterator<Item = &'a Finding>) {
    for (index, finding) in all.enumerate() {
        if index == 0 {
            page.heading(heading);
        }
        one(page, 2, finding);
    }
}
