//! Prometheus's text format, version 0.0.4.
//!
//! OpenMetrics cannot carry YuniKorn's names: it would take the gauge `queue_app` and the counter
//! `queue_app_total` for one family.

use std::fmt::{Display, Write};

use longshore_formats::printable;

use crate::books::Histogram;

#[derive(Default)]
pub(super) struct Text {
    pub out: String,
    family: String,
}

impl Text {
    pub fn counter(&mut self, name: &str, help: &str) -> &mut Self {
        self.family(name, "counter", help)
    }

    pub fn gauge(&mut self, name: &str, help: &str) -> &mut Self {
        self.family(name, "gauge", help)
    }

    /// The only series of the family.
    pub fn value(&mut self, value: impl Display) {
        self.series(&[], value);
    }

    /// One series for each value of one label.
    pub fn by<V: Display>(
        &mut self,
        label: &str,
        all: impl IntoIterator<Item = (impl AsRef<str>, V)>,
    ) {
        all.into_iter().for_each(|(text, value)| self.series(&[(label, text.as_ref())], value));
    }

    pub fn series(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.line("", labels, value);
    }

    pub fn histogram(&mut self, name: &str, help: &str, histogram: &Histogram) {
        self.family(name, "histogram", help);
        let bounds = histogram.bounds.iter().map(f64::to_string).chain(["+Inf".to_owned()]);
        let mut total = 0;
        for (bound, count) in bounds.zip(&histogram.counts) {
            total += count;
            self.line("_bucket", &[("le", &bound)], total);
        }
        self.line("_sum", &[], histogram.sum);
        self.line("_count", &[], total);
    }

    fn family(&mut self, name: &str, kind: &str, help: &str) -> &mut Self {
        self.family = metric_name(name);
        let (name, help) = (&self.family, printable(help).to_string().replace('\\', r"\\"));
        // Writing to a string cannot fail.
        let _ = writeln!(self.out, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self
    }

    fn line(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        self.out.extend([&self.family, suffix]);
        for (position, (label, text)) in labels.iter().enumerate() {
            self.out.extend([if position == 0 { "{" } else { "," }, label, "=\""]);
            self.label_value(text);
            self.out.push('"');
        }
        let _ = writeln!(self.out, "{} {value}", if labels.is_empty() { "" } else { "}" });
    }

    /// The format escapes no control character but the line break, so all are spelled out. A
    /// backslash is doubled first, or two names could get one label.
    fn label_value(&mut self, text: &str) {
        if text.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\')) {
            return self.out.push_str(text);
        }
        let spelled = printable(&text.replace('\\', r"\\")).to_string();
        self.out.push_str(&spelled.replace('\\', r"\\").replace('"', "\\\""));
    }
}

/// As YuniKorn does it: what a name cannot hold becomes `_`.
pub(super) fn metric_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != ':', "_")
}
