//! Markup in which text cannot turn into tags: only a literal in [`html!`] is taken as it is.

use std::fmt::{self, Display, Write};

use longshore_formats::printable;

/// A longer text is cut, so that names cannot swell the page.
const TEXT_CHARS_MAX: usize = 600;

/// Like `format!`, but each argument is escaped unless it is [`Html`].
macro_rules! html {
    ($template:literal $(, $part:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::simulate::report::html::Part;
        // `concat!` keeps the template from capturing variables, which would not be escaped.
        $crate::simulate::report::html::Html::trusted(format!(concat!($template) $(, $part.html())*))
    }};
}
pub(super) use html;

#[derive(Clone, Debug, Default)]
pub struct Html(String);

impl Html {
    /// For markup that holds nothing from the inputs.
    pub fn trusted(markup: impl Into<String>) -> Self {
        Self(markup.into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// What can stand in a template, between tags or in a quoted attribute.
pub trait Part {
    fn html(&self) -> impl Display;
}

impl Part for Html {
    fn html(&self) -> impl Display {
        self
    }
}

impl Part for usize {
    fn html(&self) -> impl Display {
        self
    }
}

impl Part for f64 {
    fn html(&self) -> impl Display {
        (self * 100.0).round() / 100.0
    }
}

impl Part for str {
    fn html(&self) -> impl Display {
        fmt::from_fn(move |f| {
            let cut = self.char_indices().nth(TEXT_CHARS_MAX).map(|(at, _)| at);
            for c in printable(&self[..cut.unwrap_or(self.len())]).to_string().chars() {
                match c {
                    '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c))?,
                    _ => f.write_char(c)?,
                }
            }
            cut.map_or(Ok(()), |_| f.write_char('…'))
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_escaped_once_and_markup_never() {
        let inner = html!("<b title=\"{0}\">{0}</b>", "<\"'&\u{1b}");
        let text = r"&#60;&#34;&#39;&#38;\u{1b}";
        let expected = format!("<p><b title=\"{text}\">{text}</b></p>");
        assert_eq!(html!("<p>{}</p>", inner).to_string(), expected);
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(html!("{}", "é".repeat(5000)).to_string(), "é".repeat(600) + "…");
    }
}
