use proptest::prelude::*;

use crate::suite::Status::{Failed, Passed, Skipped};
use crate::suite::{Results, Status, compare};

/// Ids between commas. One that starts with `!` fails, and with `~` is skipped.
fn results(ids: &str) -> Results {
    Results::of(ids.split(", ").filter(|id| !id.is_empty()).map(|id| {
        let marked = [("!", Failed), ("~", Skipped), ("", Passed)].into_iter();
        let (id, status) = marked
            .filter_map(|(mark, status)| Some((id.strip_prefix(mark)?, status)))
            .next()
            .unwrap();
        let (group, name) = id.split_once("::").unwrap_or((id, ""));
        (status, group, name)
    }))
}

#[test]
fn each_difference_has_its_list() {
    for (base, work, expected) in [
        ("!f::a, f::b", "f::a, f::b, f::c", "fixed f::a; new f::c"),
        ("f::a, !f::b", "!f::a, !f::b, !f::c", "broken f::a f::c; known f::b"),
        ("f::a, !f::b, ~f::c, ~f::d, f::e", "~f::a, ~f::b, ~f::c", "skipped f::a f::b; gone f::e"),
        ("f::same, f::same", "f::same", "gone f::same (#2)"),
        ("f::same, !f::same", "f::same, !f::same", "known f::same (#2)"),
        ("f::same, !f::same", "!f::same, f::same", "fixed f::same (#2); broken f::same"),
        ("f::test_md5", "f::test_sha256", "new f::test_sha256; gone f::test_md5"),
        ("!f::test_md5", "!f::test_sha256", "broken f::test_sha256; gone f::test_md5"),
        ("f::test_bug_12", "f::test_bug_34", "new f::test_bug_34; gone f::test_bug_12"),
        ("f::t[md5]", "f::t[sha256]", "new f::t[sha256]; gone f::t[md5]"),
        ("f::TestT/md5", "f::TestT/sha1", "new f::TestT/sha1; gone f::TestT/md5"),
        ("f::a > uses md5", "f::a > uses sha1", "new f::a > uses sha1; gone f::a > uses md5"),
        ("!f::gives 404", "!f::gives 500", "broken f::gives 500; gone f::gives 404"),
        ("!f::t[0x7f31a0]", "!f::t[0x7e9b10]", "known f::t[0x7e9b10]"),
        ("f::A::t[x]", "g::t[x]", ""),
        ("!tests", "tests/f::a", "fixed tests/f::a"),
        ("f::t[0x7f1], f::at 1700 ms", "f::t[0x7e9], f::at 1834 ms", ""),
        ("f::t[1], f::t[2]", "f::t[1]", "gone f::t[2]"),
        ("c::a.rs - f (line 3) (doctest)", "c::a.rs - f (line 9) (doctest)", ""),
        ("!f::t[yaml]", "f::t[toml]", "new f::t[toml]; gone f::t[yaml]"),
        ("f::a", "f", "gone f::a"),
        ("f::moved", "g::Class::moved", ""),
        ("f::a", "!g::a", "broken g::a; gone f::a"),
        ("!f", "f::a, f::b", "fixed f::a f::b"),
        ("f::a", "!f", "broken f; gone f::a"),
    ] {
        let it = compare(Some(&results(base)), &results(work));
        let words = ["fixed", "new", "broken", "known", "skipped", "gone"];
        let lists = words.iter().zip([it.fixed, it.new, it.broken, it.known, it.skipped, it.gone]);
        let lists = lists.filter(|(_, list)| !list.is_empty());
        let found: Vec<_> =
            lists.map(|(word, list)| format!("{word} {}", list.listed.join(" "))).collect();
        assert_eq!(found.join("; "), expected, "{base} against {work}");
    }
}

#[test]
fn each_of_two_tests_with_one_title_has_its_own_result() {
    let both = results("f::same, !f::same, f::z (#2)");
    assert!(both.has("f::same", Passed) && !both.has("f::same", Failed));
    assert!(both.has("f::same (#2)", Failed) && !both.has("f::same (#3)", Passed));
    assert!(both.has("f::z (#2)", Passed));
}

#[test]
fn a_record_counts_all_and_lists_few() {
    let names: Vec<_> = (0..3_000).map(|n| format!("t{n}")).collect();
    let found = compare(None, &Results::of(names.iter().map(|name| (Failed, "f", &**name))));
    assert_eq!((found.broken.count, found.broken.listed.len()), (3_000, 1_000));
    assert!(found.broken.sentence().ends_with("and 2990 more"));
}

fn any_results(names: &'static str) -> impl Strategy<Value = Results> {
    let status = prop::sample::select(vec![Passed, Failed, Skipped]);
    prop::collection::vec((status, "[fg]", names), 0..12).prop_map(|all: Vec<(Status, _, _)>| {
        Results::of(all.iter().map(|(status, group, name)| (*status, &**group, &**name)))
    })
}

const NAMES: &str = r"[abc](\[[12]\]| 7)?";

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn no_failure_and_no_loss_goes_unnamed(base in any_results(NAMES), work in any_results(NAMES)) {
        let found = compare(Some(&base), &work);
        let ran = |results: &Results| results.count(Passed) + results.count(Failed);
        prop_assert_eq!(found.broken.count + found.known.count, work.count(Failed));
        prop_assert!(found.known.count + found.fixed.count <= base.count(Failed));
        prop_assert!(found.skipped.count + found.gone.count + ran(&work) >= ran(&base));
    }

    #[test]
    fn stored_results_read_the_same_or_not_at_all(all in any_results("(?s).{0,9}"), cut in 1..200usize) {
        let mut bytes = Vec::new();
        all.write(&mut bytes).unwrap();
        let found = compare(Results::read(&mut &bytes[..]).as_ref(), &all);
        prop_assert!(found.has_base && found.missing().is_empty() && found.new.is_empty());
        let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        let short = lines[..lines.len().saturating_sub(cut)].concat();
        prop_assert!(Results::read(&mut &short[..]).is_none());
    }
}
