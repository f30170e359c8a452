//! The pieces that every section is made of.

use longshore_formats::printable;
use maud::{Markup, html};

use crate::Run;
use crate::units::count;

/// A longer text is cut, so that names cannot swell the page.
const TEXT_CHARS_MAX: usize = 600;

/// Text that may come from the inputs, with its control characters spelled out.
pub fn text(text: &str) -> String {
    match text.char_indices().nth(TEXT_CHARS_MAX) {
        Some((at, _)) => format!("{}…", printable(&text[..at])),
        None => printable(text).to_string(),
    }
}

pub fn joined(parts: impl IntoIterator<Item = Markup>) -> Markup {
    html! { @for part in parts { (part) } }
}

pub fn card(title: &str, remark: &str, body: Markup) -> Markup {
    html! {
        section.card aria-label=(title) {
            header { h2 { (title) } p.soft { (remark) } }
            (body)
        }
    }
}

pub fn empty(remark: &str) -> Markup {
    html! { p.empty { (remark) } }
}

/// Each run's part, under its name if there are two.
pub fn each(runs: &[Run], part: impl Fn(&Run) -> Markup) -> Markup {
    match runs {
        [only] => part(only),
        _ => html! { @for run in runs { div.stack { h3 { (text(&run.title())) } (part(run)) } } },
    }
}

/// A header that starts with `#` is that of a column of numbers.
pub fn table(header: &[&str], rows: impl ExactSizeIterator<Item = Markup>, most: usize) -> Markup {
    let rest = rest(rows.len(), most);
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr { @for title in header {
                    @let number = title.strip_prefix('#');
                    th class=[number.map(|_| "number")] { (text(number.unwrap_or(title))) }
                } } }
                tbody { @for cells in rows.take(most) { tr { (cells) } "\n" } }
            }
        }
        (rest)
    }
}

pub fn name(name: &str) -> Markup {
    html! { td.name.whole { (text(name)) } }
}

pub fn numbers(cells: impl IntoIterator<Item = String>) -> Markup {
    html! {
        @for cell in cells {
            td.number.soft[matches!(cell.as_str(), "0" | "0%" | "-")] { (text(&cell)) }
        }
    }
}

pub fn swatch(colour: usize) -> Markup {
    html! { i.swatch style={ "color:var(--c" (colour) ")" } {} }
}

/// A style that sets a length to a part of the whole.
pub fn length(property: &str, fraction: f64) -> String {
    format!("{property}:{}%", (fraction * 10_000.0).round() / 100.0)
}

pub fn rest(all: usize, shown: usize) -> Markup {
    html! { @if all > shown { p.soft { "and " (count((all - shown) as u64)) " more" } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_and_is_cut_between_characters() {
        assert!(name("<\"&\u{1b}").0.contains(r">&lt;&quot;&amp;\u{1b}</td>"));
        assert_eq!(text(&"é".repeat(5000)), "é".repeat(600) + "…");
    }
}
