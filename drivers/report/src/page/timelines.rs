//! The charts: what was used, by whom, what waited and what was evicted.

use std::collections::{BTreeMap, BTreeSet};

use longshore_engine::{Name, Resources};
use longshore_sim::{History, QueueHistory, Series};

use super::axis::Unit;
use super::chart::{self, Chart, Layer};
use super::parts::joined;
use crate::Run;
use crate::units::{count, decimals, percent};
use maud::{Markup, html};

/// The theme has this many colours, and then two greys.
const QUEUES_COLOURED: usize = 8;
const OTHER_QUEUES: usize = 8;
const OTHER_SCHEDULERS: usize = 9;
const RESOURCES_CHARTED: usize = 6;

/// What all charts share, so that a colour means the same throughout.
pub struct Timelines<'a> {
    runs: &'a [Run],
    resources: Vec<&'a Name>,
    /// A queue's place is its colour.
    queues: Vec<&'a Name>,
}

impl<'a> Timelines<'a> {
    pub fn of(runs: &'a [Run]) -> Self {
        let histories = || runs.iter().map(Run::history);
        let held = histories().flat_map(|history| {
            let by_queues = all_queues(history).flat_map(|(_, queue)| &queue.allocated);
            by_queues.chain(&history.foreign).filter(|(_, held)| sum(held) > 0.0)
        });
        let mut resources = Vec::from_iter(BTreeSet::from_iter(held.map(|(name, _)| name)));
        let usual = [Resources::CPU, Resources::MEMORY, Resources::GPU];
        resources.sort_by_key(|name| !usual.contains(&name.as_str()));
        resources.truncate(RESOURCES_CHARTED);

        // A queue matters by the largest part that it plays in any chart.
        let mut weights = BTreeMap::<&Name, f64>::new();
        for history in histories() {
            let mut weigh = |part: &dyn Fn(&QueueHistory) -> f64| {
                let whole: f64 = all_queues(history).map(|(_, queue)| part(queue)).sum();
                for (path, queue) in &history.queues {
                    let weight = weights.entry(path).or_default();
                    *weight = weight.max(part(queue) / whole.max(f64::MIN_POSITIVE));
                }
            };
            weigh(&|queue| sum(&queue.pending));
            weigh(&|queue| sum(&queue.preempted));
            for name in &resources {
                weigh(&|queue| queue.allocated.get(*name).map_or(0.0, sum));
            }
        }
        let mut queues = Vec::from_iter(weights.keys().copied());
        queues.sort_by(|one, other| weights[other].total_cmp(&weights[one]));
        queues.truncate(QUEUES_COLOURED);
        queues.sort();
        Self { runs, resources, queues }
    }

    pub fn colour_of(&self, queue: &Name) -> Option<usize> {
        self.queues.iter().position(|coloured| *coloured == queue)
    }

    pub fn utilisation(&self) -> Markup {
        grid(self.draw("", |run| {
            let (history, summary) = (run.history(), &run.summary);
            let layers = self.resources.iter().enumerate().filter_map(|(colour, &name)| {
                let held = all_queues(history).filter_map(|(_, queue)| queue.allocated.get(name));
                let held = total(held.chain(history.foreign.get(name)))?;
                let values = fractions(&held, history.capacity.get(name)?);
                let mean = percent(*summary.mean_allocated.get(name)?);
                let remark = format!("mean {mean}, peak {}", percent(summary.peak_allocated[name]));
                Some(Layer { label: name.to_string(), remark, colour, values })
            });
            Chart { stacked: false, ..blank(run, Unit::Fraction, layers.collect()) }
        }))
    }

    pub fn shares(&self) -> Markup {
        let charts = self.resources.iter().map(|&name| {
            self.draw(name, |run| {
                let (history, capacity) = (run.history(), run.history().capacity.get(name));
                let foreign = history.foreign.get(name).map(|values| (OTHER_SCHEDULERS, values));
                let held = self.by_colour(history, |queue| queue.allocated.get(name));
                let layers = self.layers(held.chain(foreign), |_, held| {
                    capacity
                        .map(|all| percent(mean(run, &fractions(held, all))))
                        .unwrap_or_default()
                });
                Chart { capacity, ..blank(run, Unit::Amount(name), layers) }
            })
        });
        if self.runs.len() == 1 { grid(joined(charts)) } else { joined(charts.map(grid)) }
    }

    pub fn backlog(&self) -> Markup {
        grid(self.draw("", |run| {
            let pending = self.by_colour(run.history(), |queue| Some(&queue.pending));
            let remark = |colour: usize, values: &Series| {
                let mean = match mean(run, values) {
                    few if few < 0.01 => "<0.01".into(),
                    few if few < 10.0 => decimals(few, 2),
                    many => count(many.round() as u64),
                };
                let queue =
                    self.queues.get(colour).and_then(|path| run.history().queues.get(*path));
                format!(
                    "mean {mean}{}",
                    queue.map_or(String::new(), |it| format!(", peak {}", count(it.peak_pending)))
                )
            };
            let caption = format!("peak {} asks", count(run.history().peak_pending));
            Chart { caption, ..blank(run, Unit::Count, self.layers(pending, remark)) }
        }))
    }

    pub fn preemptions(&self) -> Markup {
        grid(self.draw("", |run| {
            let victims = self.by_colour(run.history(), |queue| Some(&queue.preempted));
            blank(run, Unit::Count, self.layers(victims, |_, values| count(sum(values) as u64)))
        }))
    }

    /// One chart for each run, or none if all would be blank.
    fn draw(&self, subject: &str, chart: impl Fn(&'a Run) -> Chart<'a>) -> Markup {
        let charts = self.runs.iter().map(|run| {
            let chart = chart(run);
            let side = if subject.is_empty() { run.side.into() } else { run.side.to_lowercase() };
            let parts =
                [subject, &side, &chart.caption].into_iter().filter(|part| !part.is_empty());
            Chart { caption: Vec::from_iter(parts).join(", "), ..chart }
        });
        let charts = Vec::from_iter(charts);
        let is_blank = charts.iter().all(|chart| chart.layers.is_empty());
        if is_blank { Markup::default() } else { chart::draw(&charts) }
    }

    fn by_colour(
        &self,
        history: &'a History,
        series: impl Fn(&'a QueueHistory) -> Option<&'a Series>,
    ) -> impl Iterator<Item = (usize, &'a Series)> {
        all_queues(history).filter_map(move |(path, queue)| {
            let colour = path.and_then(|path| self.colour_of(path));
            Some((colour.unwrap_or(OTHER_QUEUES), series(queue)?))
        })
    }

    /// Adds up the series of each colour, and leaves out those that come to nothing.
    fn layers(
        &self,
        series: impl Iterator<Item = (usize, &'a Series)>,
        remark: impl Fn(usize, &Series) -> String,
    ) -> Vec<Layer> {
        let mut groups = BTreeMap::<usize, Vec<&Series>>::new();
        for (colour, values) in series.filter(|(_, values)| sum(values) > 0.0) {
            groups.entry(colour).or_default().push(values);
        }
        let layer = |(colour, group): (usize, Vec<&Series>)| {
            let label = match colour {
                OTHER_QUEUES => "other queues",
                OTHER_SCHEDULERS => "other schedulers",
                _ => self.queues[colour],
            };
            let values = total(group.into_iter())?;
            Some(Layer { label: label.into(), remark: remark(colour, &values), colour, values })
        };
        groups.into_iter().filter_map(layer).collect()
    }
}

fn blank<'a>(run: &Run, unit: Unit<'a>, layers: Vec<Layer>) -> Chart<'a> {
    let (slice_seconds, seconds) =
        (run.history().slice_seconds, run.summary.window_seconds.as_secs_f64());
    let caption = String::new();
    Chart { caption, unit, stacked: true, layers, capacity: None, slice_seconds, seconds }
}

fn grid(charts: Markup) -> Markup {
    html! { @if !charts.0.is_empty() { div.charts { (charts) } } }
}

fn all_queues(history: &History) -> impl Iterator<Item = (Option<&Name>, &QueueHistory)> {
    let named = history.queues.iter().map(|(path, queue)| (Some(path), queue));
    named.chain([(None, &history.other_queues)])
}

fn fractions(held: &Series, capacity: &Series) -> Series {
    held.iter().zip(capacity).map(|(held, all)| if *all > 0.0 { held / all } else { 0.0 }).collect()
}

fn sum(values: &Series) -> f64 {
    values.iter().sum()
}

/// Over the whole run, whose last slice may be short.
fn mean(run: &Run, values: &Series) -> f64 {
    let (slice, seconds) = (run.history().slice_seconds, run.summary.window_seconds.as_secs_f64());
    let lengths = (0_u32..).map(|place| slice.min(seconds - f64::from(place) * slice));
    values.iter().zip(lengths).map(|(value, length)| value * length).sum::<f64>() / seconds
}

fn total<'a>(mut series: impl Iterator<Item = &'a Series>) -> Option<Series> {
    let mut total = series.next()?.clone();
    for values in series {
        total.iter_mut().zip(values).for_each(|(total, value)| *total += value);
    }
    Some(total)
}
