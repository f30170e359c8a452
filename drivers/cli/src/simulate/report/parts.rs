//! The pieces that every section is made of.

use super::html::{Html, html};
use crate::simulate::Run;
use crate::terminal::units::count;

pub fn card(title: &str, remark: &str, body: Html) -> Html {
    html!(
        r#"<section class="card" aria-label="{0}"><header><h2>{0}</h2><p class="soft">{1}</p></header>{2}</section>"#,
        title,
        remark,
        body,
    )
}

pub fn empty(text: &str) -> Html {
    html!(r#"<p class="empty">{}</p>"#, text)
}

/// Each run's part, under its name if there are two.
pub fn each(runs: &[Run], part: impl Fn(&Run) -> Html) -> Html {
    let named =
        |run: &Run| html!(r#"<div class="stack"><h3>{}</h3>{}</div>"#, run.title(), part(run));
    match runs {
        [only] => part(only),
        _ => runs.iter().map(named).collect(),
    }
}

/// A header that starts with `#` is that of a column of numbers.
pub fn table(header: &[&str], rows: impl ExactSizeIterator<Item = Html>, most: usize) -> Html {
    let header = header.iter().map(|title| match title.strip_prefix('#') {
        Some(title) => html!(r#"<th class="number">{}</th>"#, title),
        None => html!("<th>{}</th>", title),
    });
    let rest = rest(rows.len(), most);
    html!(
        r#"<div class="scroll" tabindex="0"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>{}"#,
        Html::from_iter(header),
        Html::from_iter(rows.take(most).map(|cells| html!("<tr>{}</tr>\n", cells))),
        rest,
    )
}

pub fn name(text: &str) -> Html {
    html!(r#"<td class="name whole">{}</td>"#, text)
}

pub fn numbers(texts: impl IntoIterator<Item = String>) -> Html {
    let cell = |text: String| {
        let is_nothing = matches!(text.as_str(), "0" | "0%" | "-");
        html!(r#"<td class="number{}">{}</td>"#, if is_nothing { " soft" } else { "" }, text)
    };
    texts.into_iter().map(cell).collect()
}

pub fn rest(all: usize, shown: usize) -> Html {
    match all.saturating_sub(shown) {
        0 => Html::default(),
        more => html!(r#"<p class="soft">and {} more</p>"#, count(more as u64)),
    }
}
