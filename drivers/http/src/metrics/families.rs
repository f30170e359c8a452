//! The series of one scrape, gathered for the `prometheus` crate's encoder.
//!
//! That writes the text format 0.0.4. OpenMetrics cannot carry YuniKorn's names: it would take the
//! gauge `queue_app` and the counter `queue_app_total` for one family.

use longshore_formats::printable;
use prometheus::TextEncoder;
use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};

use crate::books::Histogram;

#[derive(Default)]
pub(super) struct Families(Vec<MetricFamily>);

/// A count or a measure.
pub(super) trait Number {
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($kind:ty),*) => {
        $(impl Number for $kind {
            fn to_f64(self) -> f64 {
                self as f64
            }
        })*
    };
}
numbers!(u8, i32, u64, usize, f64);

impl Families {
    pub fn counter(&mut self, name: &str, help: &str) -> &mut Self {
        self.begin(name, MetricType::COUNTER, help)
    }

    pub fn gauge(&mut self, name: &str, help: &str) -> &mut Self {
        self.begin(name, MetricType::GAUGE, help)
    }

    /// The only series of the family.
    pub fn value(&mut self, value: impl Number) {
        self.series(&[], value);
    }

    /// One series for each value of one label.
    pub fn by(
        &mut self,
        label: &str,
        all: impl IntoIterator<Item = (impl AsRef<str>, impl Number)>,
    ) {
        all.into_iter().for_each(|(text, value)| self.series(&[(label, text.as_ref())], value));
    }

    pub fn series(&mut self, labels: &[(&str, &str)], value: impl Number) {
        let mut metric = Metric::from_label(labels.iter().map(label).collect());
        let (mut counter, mut gauge) = (proto::Counter::default(), proto::Gauge::default());
        let value = value.to_f64();
        counter.set_value(value);
        gauge.set_value(value);
        // The encoder reads the one that its family's type names.
        metric.set_counter(counter);
        metric.set_gauge(gauge);
        self.add(metric);
    }

    pub fn histogram(
        &mut self,
        name: &str,
        help: &str,
        Histogram { bounds, counts, sum }: &Histogram,
    ) {
        let buckets = bounds.iter().zip(counts).scan(0, |total, (bound, count)| {
            *total += count;
            let mut bucket = proto::Bucket::default();
            bucket.set_upper_bound(*bound);
            bucket.set_cumulative_count(*total);
            Some(bucket)
        });
        let (mut metric, mut histogram) = (Metric::default(), proto::Histogram::default());
        histogram.set_bucket(buckets.collect());
        histogram.set_sample_count(counts.iter().sum());
        histogram.set_sample_sum(*sum);
        metric.set_histogram(histogram);
        self.begin(name, MetricType::HISTOGRAM, help).add(metric);
    }

    pub fn encode(mut self) -> String {
        self.0.retain(|family| !family.get_metric().is_empty());
        TextEncoder.encode_to_string(&self.0).expect("each family has a name and a series")
    }

    fn begin(&mut self, name: &str, kind: MetricType, help: &str) -> &mut Self {
        let mut family = MetricFamily::default();
        family.set_name(metric_name(name));
        family.set_help(help.into());
        family.set_field_type(kind);
        self.0.push(family);
        self
    }

    fn add(&mut self, metric: Metric) {
        self.0.last_mut().expect("a family was begun").mut_metric().push(metric);
    }
}

/// The format escapes no control character but the line break, so all are spelled out. A
/// backslash is doubled first, or two names could get one label.
fn label((name, text): &(&str, &str)) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name((*name).into());
    pair.set_value(printable(&text.replace('\\', r"\\")).to_string());
    pair
}

/// As YuniKorn does it: what a name cannot hold becomes `_`.
pub(super) fn metric_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != ':', "_")
}
