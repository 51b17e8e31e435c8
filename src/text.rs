//! What the readers of the IRs' text forms share.

use crate::Result;
use crate::error::error;

/// Hands on the words of each line, up to a `;`, and adds the line's number to an error.
pub fn read_lines<'a>(text: &'a str, mut read: impl FnMut(&[&'a str]) -> Result<()>) -> Result<()> {
    (1..).zip(text.lines()).try_for_each(|(number, line)| {
        let words: Vec<_> = line.split(';').next().unwrap_or_default().split_whitespace().collect();
        read(&words).map_err(|error| error.with_note(format_args!("in line {number}")))
    })
}

pub fn spelled<T: Copy + std::fmt::Debug>(choices: &[T], word: &str) -> Result<T> {
    let found = choices.iter().find(|choice| format!("{choice:?}").eq_ignore_ascii_case(word));
    found.copied().ok_or_else(|| error!(Internal, "{word:?} is none of {choices:?}"))
}

pub fn number<T: TryFrom<i128>>(word: &str) -> Result<T> {
    let value = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16));
    value.ok().and_then(|value| value.try_into().ok()).ok_or_else(|| error!(Internal, "{word:?} is no fitting number"))
}

pub fn numbered(prefix: char, word: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok()
}
