//! What holds for any text, in every language.

use proptest::prelude::*;
use proptest::sample::select;

use crate::mutants::{ChangedFile, choose, has_code_changes};

const PATHS: [&str; 11] =
    ["a.py", "a.js", "a.ts", "a.tsx", "a.rs", "a.go", "a.java", "a.c", "a.cpp", "a.rb", "a.sh"];

/// Whole tokens, of any language.
const TOKENS: &str = "a b c f(a) a.b 0 1 41 0.5 'é' \"s\" true True None nil if else elif unless while \
    for in return raise throw let const def fn func function class match case catch except end do \
    then fi done echo [ ] -eq + - * / % < > <= == != && || and or not ! ? : :: = := += => -> , . ; \
    | & @ #[a] as import () [] {} (a,b) (a>1) [1,2] {a:1} <T> \n \n \n \r\n \t";

/// What opens or ends a string, a comment or a bracket.
const SCRAPS: &str = "( ) { } \" ' ` \"\"\" ${ #{ $( $(( r#\" R\"( /* */ // # \\ <<A A <a> </a> %w( \
    =begin \u{feff} \u{0} é 💥 \r";

/// Each `@` takes some tokens.
const LINES: [&str; 16] = [
    "@",
    "x = @;",
    "g(@, @);",
    "return @;",
    "if (@) { @; }",
    "if @ { @ }",
    "if @: @",
    "if @; then @; fi",
    "@ if @",
    "def f(@): return @",
    "def f(a); @; end",
    "fn f(@) -> @ { @ }",
    "func f(@) (@) { return @ }",
    "int f(@) { return @; }",
    "x = a + 1;",
    "echo $((a + 1))",
];

fn pieces(list: &'static str, most: usize) -> impl Strategy<Value = String> {
    let piece = (select(Vec::from_iter(list.split(' '))), select(&[" ", " ", ""][..]));
    prop::collection::vec(piece, 0..most)
        .prop_map(|all| all.into_iter().flat_map(<[_; 2]>::from).collect())
}

fn line() -> impl Strategy<Value = String> {
    let filled = (select(&LINES[..]), prop::array::uniform3(pieces(TOKENS, 5))).prop_map(
        |(line, fillings)| {
            line.split('@')
                .zip(
                    fillings.iter().map(String::as_str).take(line.matches('@').count()).chain([""]),
                )
                .flat_map(<[_; 2]>::from)
                .collect()
        },
    );
    let arbitrary = prop::collection::vec(any::<char>(), 0..30).prop_map(String::from_iter);
    prop_oneof![12 => filled, 1 => pieces(SCRAPS, 6), 1 => arbitrary]
}

/// These lines are in both versions, and could take faults if they were not.
fn kept(place: usize) -> String {
    String::from_iter((0..4).map(|line| format!("kept_{place}_{line}(1 + 1);\n")))
}

/// A text and a later one, in which lines were added or edited between those that were kept.
fn versions() -> impl Strategy<Value = (String, String)> {
    let edited =
        (line(), pieces(TOKENS, 4), any::<prop::sample::Index>()).prop_map(|(old, more, place)| {
            let mut words = Vec::from_iter(old.split(' '));
            words.insert(place.index(words.len() + 1), &more);
            (format!("{old}\n"), format!("{}\n", words.join(" ")))
        });
    let added = line().prop_map(|line| (String::new(), line + "\n"));
    prop::collection::vec(prop_oneof![added, edited], 1..4).prop_map(|changes| {
        let placed = changes.into_iter().enumerate();
        placed.map(|(place, (old, new))| (old + &kept(place), new + &kept(place))).unzip()
    })
}

fn in_every_language<'a>(old: &'a str, new: &'a str) -> Vec<ChangedFile<'a>> {
    PATHS.iter().map(|path| ChangedFile::new(path, new, [old])).collect()
}

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn a_mutant_differs_from_its_source_in_one_place_inside_the_change((old, new) in versions()) {
        let new = format!("\n{new}");
let lines = Vec::from_iter(new.split_inclusive('\n'));
        for mutant in choose(&in_every_language(&old, &new), 100) {
            let faulty = mutant.apply(&new).unwrap();
            let first = mutant.line as usize - 1;
            let end = first + mutant.from.split('\n').count();
            let place = faulty.strip_prefix(&lines[..first].concat());
            let place = place.and_then(|rest| rest.strip_suffix(&lines[end..].concat()));
            let shown = |text: &str| text.trim().replace("\r\n", "\n");
            prop_assert_eq!(place.map(shown), Some(mutant.to.clone()));
            prop_assert_eq!(&shown(&lines[first..end].concat()), &mutant.from);
            prop_assert_ne!(&mutant.from, &mutant.to);
            prop_assert!(!mutant.from.contains("kept"), "{:?}", mutant);
        }
    }

    #[test]
    fn the_order_of_the_files_does_not_count_and_fewer_are_the_first_of_more(
        (old, new) in versions(),
        most in 0..20_usize,
        turn in 0..PATHS.len(),
    ) {
        let mut files = in_every_language(&old, &new);
        let mut all = choose(&files, usize::MAX);
        files.rotate_left(turn);
        files.reverse();
        all.truncate(most);
        prop_assert_eq!(choose(&files, most), all);
    }

    #[test]
    fn only_a_change_of_code_has_mutants((old, new) in versions()) {
        prop_assert_eq!(choose(&in_every_language(&new, &new), 8), []);
        let mut files = in_every_language(&old, &new);
        files.retain(|file| !has_code_changes(file));
        prop_assert_eq!(choose(&files, 8), []);
    }
}
