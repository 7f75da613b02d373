//! A cell's text, and the apostrophe that keeps a spreadsheet from running it.

use std::borrow::Cow;

use super::property::PREFIX;

/// What a saved cell says.
pub fn read(saved: &str) -> &str {
    saved.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or_else(|| saved.trim())
}

/// The cell that [`read`] turns back into `text`.
pub fn write(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// The members of a list. Commas part it only if nothing else does, because names hold them.
pub fn members(text: &str, is_list: bool) -> impl Iterator<Item = &str> {
    const FIRM: &[char] = &['\n', ';', '|'];
    let separators: &[char] = match is_list {
        false => &[],
        true if text.contains(FIRM) => FIRM,
        true => &[','],
    };
    text.split(separators)
        .map(move |member| if is_list { member.trim() } else { member })
        .filter(|member| !member.is_empty())
}

fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_number =
        text.strip_prefix('-').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number
        || text.trim() != text
        || text.starts_with(PREFIX)
}
