//! How long a pod runs, where its command says so.

use std::time::Duration;

use longshore_documents::report::Parsed;
use longshore_documents::scalar::parse_duration;
use longshore_documents::tree::Node;

/// The longest sleep, if sleeping is the last thing that every container does.
pub(super) fn sleep_time(spec: &Node) -> Parsed<Option<Duration>> {
    let mut longest = None;
    for container in spec.maps("containers")? {
        let mut words = Vec::new();
        for argument in container.list("command")?.iter().chain(container.list("args")?) {
            let split = argument.text()?.split(|c: char| c.is_whitespace() || c == ';');
            words.extend(split.filter(|word| !word.is_empty()));
        }
        let Some(time) = final_sleep(&words) else { return Ok(None) };
        longest = longest.max(Some(time));
    }
    Ok(longest)
}

fn final_sleep(words: &[&str]) -> Option<Duration> {
    let is_sleep = |word: &str| word.rsplit('/').next() == Some("sleep");
    match words.strip_suffix(&["&", "wait"]).unwrap_or(words) {
        // A sleep in a loop is followed by `done`, so it is never the last command.
        [before @ .., command, time]
            if is_sleep(command) && !before.iter().any(|w| is_sleep(w)) =>
        {
            parse_duration(time).ok()
        }
        _ => None,
    }
}
