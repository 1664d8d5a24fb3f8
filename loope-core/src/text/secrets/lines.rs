//! The settings in files that have one to a line: dotenv, `.npmrc`, INI, properties and the like.
//!
//! Their readers disagree. To the shell, `A=b#c` has the value `b#c`, and to Node's dotenv `b`.
//! Loope cannot know which reader a project uses, so it takes every reading, and refuses no line.

use super::documents::Setting;

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// A quote that is not closed within so many bytes is a slip.
const LONGEST_VALUE: usize = 16 * 1024;

/// Lines that are commented out count too, since last week's key may still work.
pub(super) fn settings(text: &str) -> Vec<Setting> {
    let mut settings = quoted_settings(text);
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some((name, value)) = assignment(line) {
            let rest_of_the_file = &text[start + line.len() - value.len()..];
            let readings = readings(value.trim_end(), rest_of_the_file);
            settings.extend(readings.iter().map(|value| Setting::new(name, value)));
        }
        settings.extend(in_netrc(line).chain(in_xml(line)));
        start += line.len();
    }
    settings
}

/// In `export DB_PASSWORD = x`, the name and all from `x` on.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let equals = line.find('=');
    // A colon may be part of the name, as in `//registry.npmjs.org/:_authToken=x`.
    let colon = line.find(": ").or(line.find(":\t")).or(equals).or(line.find(':'));
    let at = equals.into_iter().chain(colon).min()?;
    let before = line[..at].trim_start_matches(['#', ';', '-', ' ', '\t']);
    let mut words = before.split_whitespace().rev();
    let name = words.next()?.trim_matches(QUOTES);
    // A comment in prose, such as `# Where to get the key: ask Sam`, sets nothing.
    let is_prose = words.any(|word| !["export", "set", "declare", "-x", "ENV"].contains(&word));
    let name = name.rsplit([':', '/']).next()?;
    (!is_prose).then(|| (name, line[at + 1..].trim_start_matches([' ', '\t'])))
}

/// What `value` may mean. `rest_of_the_file` begins with it, for a value of several lines.
fn readings(value: &str, rest_of_the_file: &str) -> Vec<String> {
    let mut readings = Vec::new();
    if let Some((inside, _)) = quoted(rest_of_the_file) {
        readings.extend([inside.to_owned(), unescaped(inside)]);
        // If this line's quote is a slip, the one that closes it belongs to a later setting.
        if inside.contains('\n') {
            readings.push(value.trim_start_matches(QUOTES).into());
        }
    } else {
        let value = value.trim_start_matches(QUOTES);
        let before = |mark: &str| value.split(mark).next().unwrap_or(value).trim_end();
        let bare =
            [before(" #"), before("\t#"), before(" ;")].into_iter().min_by_key(|it| it.len());
        readings.extend(bare.into_iter().chain([before("#")]).map(String::from));
    }
    if let Some([word]) = shlex::split(value.trim_end_matches([';', ','])).as_deref() {
        readings.push(word.clone());
    }
    readings
}

/// If `text` begins with a quote: what is inside, and what follows the closing one.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let mut is_escaped = false;
    let mut chars = text.char_indices().skip(1).take(LONGEST_VALUE);
    let (end, _) = chars.find(|&(_, c)| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    })?;
    Some((&text[1..end], &text[end + 1..]))
}

fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        plain.push(match escaped {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            other => other.unwrap_or(c),
        });
    }
    plain
}

/// Each string in quotes, named by the word before it. That reads `SECRET_KEY = 'x'`,
/// `define('DB_PASSWORD', 'x')` and `<add key="Password" value="x"/>`.
pub(super) fn quoted_settings(text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    for line in text.lines() {
        let mut rest = line;
        let mut last_string = "";
        while let Some(at) = rest.find(QUOTES) {
            let Some((inside, after)) = quoted(&rest[at..]) else { break };
            let between = rest[..at].trim_end();
            let mut words = between.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
            let word = words.find(|word| !word.is_empty() && *word != "value");
            // In `password = ENV["DB_PASSWORD"]`, the string is a name.
            if between.ends_with(['=', ':', '>', ',']) {
                let name = word.unwrap_or(last_string);
                settings.push(Setting::new(name, inside));
                settings.push(Setting::new(name, &unescaped(inside)));
            }
            last_string = inside;
            rest = after;
        }
    }
    settings
}

/// `machine example.com login me password x`, or its last two words on a line of their own.
fn in_netrc(line: &str) -> impl Iterator<Item = Setting> {
    let words: Vec<_> = line.split_whitespace().collect();
    let password = match words[..] {
        ["password", password] | ["machine" | "default" | "login", .., "password", password] => {
            Some(Setting::new("password", password))
        }
        _ => None,
    };
    password.into_iter()
}

/// `<password>x</password>`.
fn in_xml(line: &str) -> impl Iterator<Item = Setting> {
    let elements = line.split('<').skip(1).filter_map(|tag| tag.split_once('>'));
    let opening = elements.filter(|(name, _)| !name.contains([' ', '/']) && line.contains("</"));
    opening.map(|(name, text)| Setting::new(name, text))
}
