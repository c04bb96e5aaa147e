//! Keeping what is printed harmless.

use shardwheel::JobStatus;
use std::env;

/// Whether a terminal would act on the character, or reorder a line for it.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes out the characters that would not show as text.
pub fn visible(text: &str) -> String {
    text.chars()
        .map(|c| if is_hidden(c) { c.escape_default().collect() } else { c.to_string() })
        .collect()
}

/// JSON escapes only some of those characters by itself.
pub fn json(jobs: &[JobStatus]) -> serde_json::Result<String> {
    let escape =
        |c| if c != '\n' && is_hidden(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    Ok(serde_json::to_string_pretty(jobs)?.chars().map(escape).collect())
}

/// Takes out of a message every argument that may hold a password, wherever the user has put it.
pub fn without_addresses(message: &str) -> String {
    let given = env::args_os().skip(1).chain(env::var_os("DATABASE_URL"));
    let given: Vec<_> = given.map(|text| text.to_string_lossy().into_owned()).collect();
    // An error may show only the value of `--option=value`.
    let values = given
        .iter()
        .filter(|text| text.starts_with('-'))
        .filter_map(|text| Some(text.split_once('=')?.1));
    let may_have_a_password = |text: &&str| {
        let has_credentials = text.split_once('@').is_some_and(|(user, _)| user.contains(':'));
        has_credentials || text.to_lowercase().contains("password") && text.contains('=')
    };
    let secrets =
        given.iter().map(String::as_str).chain(values).map(str::trim).filter(may_have_a_password);
    secrets.fold(message.to_owned(), |message, secret| message.replace(secret, "<an address>"))
}
