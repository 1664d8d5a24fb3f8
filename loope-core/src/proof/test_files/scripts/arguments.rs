//! Tells a command's options from its operands.
//!
//! In `ruby -I lib test.rb`, `-I` is an option, `lib` is its value and `test.rb` is an operand.
//! Only the caller knows which options take a value. It lists them in `with_value`, with spaces
//! between them.

use crate::text::files::is_in;

/// The arguments from the first operand on.
pub(super) fn skip_options<'a>(mut args: &'a [String], with_value: &str) -> &'a [String] {
    while let Some(option) = args.first()
        && option.starts_with('-')
    {
        let length = if is_in(option, with_value) { 2 } else { 1 };
        args = args.get(length..).unwrap_or_default();
    }
    args
}

/// The arguments before the first operand: options, and their values.
pub(super) fn leading_options<'a>(args: &'a [String], with_value: &str) -> &'a [String] {
    &args[..args.len() - skip_options(args, with_value).len()]
}

pub(super) fn first_operand<'a>(args: &'a [String], with_value: &str) -> Option<&'a str> {
    skip_options(args, with_value).first().map(String::as_str)
}

/// All operands, also those that come after further options.
pub(super) fn operands<'a>(mut args: &'a [String], with_value: &str) -> Vec<&'a str> {
    let mut operands = Vec::new();
    while let [operand, rest @ ..] = skip_options(args, with_value) {
        operands.push(operand.as_str());
        args = rest;
    }
    operands
}

/// Whether one of `args` is among the `wanted` options.
pub(super) fn has_option(args: &[String], wanted: &str) -> bool {
    args.iter().any(|arg| is_in(arg, wanted))
}

/// The first value given to one of the `wanted` options, as `--file x` or as `--file=x`.
pub(super) fn value_of<'a>(args: &'a [String], wanted: &str) -> Option<&'a str> {
    for (index, arg) in args.iter().enumerate() {
        if let Some((option, value)) = arg.split_once('=')
            && is_in(option, wanted)
        {
            return Some(value);
        }
        if is_in(arg, wanted) {
            return args.get(index + 1).map(String::as_str);
        }
    }
    None
}
