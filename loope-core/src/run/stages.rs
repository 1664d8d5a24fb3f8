//! What the built-in review stages look for.

pub(super) const REFEREE: &str = "referee";

pub(super) fn focus(stage: &str) -> Option<&'static str> {
    Some(match stage {
        "code_review" => "Review the whole change, as you would a colleague's pull request.",
        "bug_find" => {
            "Look for bugs alone. Trace each changed path with real values: boundaries, empty and \
             huge inputs, errors, ordering, concurrency, cleanup. Give each bug with an input that \
             triggers it."
        }
        "adversarial_bug_find" => {
            "Earlier reviews passed this change; assume that they missed something. Try to break \
             it with hostile input, unusual but legal use, and failure at the worst moment. Report \
             only what you have confirmed in the code."
        }
        "doc_review" => {
            "Check the documentation, comments, help and error messages against what the code now \
             does. A statement that is now false is a defect, and so is a change that users need \
             to know of and cannot find. Wording is a note."
        }
        REFEREE => {
            "Rule on the run as a whole, from its record below and the diff. Was the requirement \
             met? Were findings fixed rather than argued away? Does the evidence support the \
             result? Block only if it does not."
        }
        _ => return None,
    })
}
