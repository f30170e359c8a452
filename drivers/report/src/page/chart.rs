//! Series over time, as SVG.

use std::fmt::Write;

use longshore_sim::Series;

use super::axis::{self, Unit};
use super::parts::{joined, length, swatch, text};
use maud::{Markup, html};

/// The SVG's own coordinates run from 0 to this, both ways. Whole numbers are fine enough.
const SIDE: f64 = 2000.0;

pub struct Chart<'a> {
    pub caption: String,
    pub unit: Unit<'a>,
    /// Areas on top of each other, or else lines.
    pub stacked: bool,
    pub layers: Vec<Layer>,
    /// Drawn as a dashed line.
    pub capacity: Option<&'a Series>,
    pub slice_seconds: f64,
    pub seconds: f64,
}

pub struct Layer {
    pub label: String,
    /// Follows the label in the legend.
    pub remark: String,
    /// One of the theme's.
    pub colour: usize,
    pub values: Series,
}

/// Draws charts on equal scales, so that they can be compared.
pub fn draw(charts: &[Chart<'_>]) -> Markup {
    let seconds = charts.iter().map(|chart| chart.seconds).fold(0.0, f64::max);
    let peak = charts.iter().map(Chart::peak).fold(0.0, f64::max);
    // A capacity far above would flatten all else.
    let capacities = charts.iter().flat_map(|chart| chart.capacity).flatten().copied();
    let peak = capacities.filter(|capacity| *capacity <= 3.0 * peak).fold(peak, f64::max);
    joined(charts.iter().map(|chart| chart.figure(seconds, peak)))
}

impl Chart<'_> {
    /// The upper edge of each layer.
    fn edges(&self) -> Vec<Series> {
        let mut edges: Vec<Series> = Vec::new();
        for Layer { values, .. } in &self.layers {
            edges.push(match edges.last().filter(|_| self.stacked) {
                Some(below) => below.iter().zip(values).map(|(below, own)| below + own).collect(),
                None => values.clone(),
            });
        }
        edges
    }

    fn peak(&self) -> f64 {
        self.edges().into_iter().flatten().fold(0.0, f64::max)
    }

    fn figure(&self, seconds: f64, peak: f64) -> Markup {
        let values = axis::values(self.unit, peak);
        let top = values.last().map_or(peak, |(value, _)| *value);
        let capacity = self.capacity.filter(|all| all.iter().all(|value| *value <= top * 1.001));
        let caption = text(&self.caption);
        html! {
            figure {
                figcaption { (caption) }
                div.plot {
                    @for (value, label) in &values {
                        div.y style=(length("bottom", value / top)) { span { (label) } }
                    }
                    @for (time, label) in axis::times(seconds) {
                        span.x style=(length("left", time / seconds)) { (label) }
                    }
                    svg viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" role="img"
                        aria-label=(format!("{caption} over time").trim())
                    {
                        (self.marks(capacity, seconds, top))
                    }
                }
                ul.legend {
                    @for Layer { label, remark, colour, .. } in &self.layers {
                        li { (swatch(*colour)) (text(label)) " " span.soft { (remark) } }
                    }
                    @if capacity.is_some() { li.soft { i.swatch.dashed {} "capacity" } }
                }
            }
        }
    }

    fn marks(&self, capacity: Option<&Series>, seconds: f64, top: f64) -> Markup {
        let x = |slice: usize| (slice as f64 * self.slice_seconds).min(self.seconds) / seconds;
        let steps = |values: &Series| {
            let corners = values.iter().enumerate().flat_map(|(slice, value)| {
                let y = (SIDE * (1.0 - value / top)).round();
                [slice, slice + 1].map(|edge| ((SIDE * x(edge)).round(), y))
            });
            Vec::from_iter(corners)
        };
        let mut below = steps(&vec![0.0; self.layers.first().map_or(0, |one| one.values.len())]);
        let mut marks = Vec::new();
        for (Layer { label, colour, .. }, edge) in self.layers.iter().zip(self.edges()) {
            let edge = steps(&edge);
            let (class, outline) = match self.stacked {
                true => ("area", path(edge.iter().chain(below.iter().rev()))),
                false => ("line", path(edge.iter())),
            };
            marks.push(html! {
                path.(class) style={ "color:var(--c" (colour) ")" } d=(outline) { title { (text(label)) } }
            });
            below = edge;
        }
        let ceiling = capacity.map(|capacity| path(steps(capacity).iter()));
        marks.extend(ceiling.map(|outline| html! { path.ceiling d=(outline) {} }));
        joined(marks)
    }
}

/// Joins corners of which each is level with the last, or straight above or below it.
fn path<'a>(mut corners: impl Iterator<Item = &'a (f64, f64)>) -> String {
    let Some(&(mut x, mut y)) = corners.next() else { return String::new() };
    let mut text = format!("M{x} {y}");
    for &(next_x, next_y) in corners {
        if next_y != y {
            write!(text, "H{x}V{next_y}").expect("a string takes any text");
        }
        (x, y) = (next_x, next_y);
    }
    format!("{text}H{x}")
}
