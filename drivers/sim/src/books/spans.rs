//! How many domains of each level the gangs took when they started.

use foldhash::{HashMap, HashSet};
use longshore_engine::{Event, EventKind, Labels, Name};

use crate::summary::Span;

#[derive(Default)]
pub(crate) struct Spans {
    /// Each mean is a sum until the end.
    levels: Vec<Span>,
    /// By node. One that lacks a label is a domain of its own.
    paths: HashMap<Name, Vec<Name>>,
    /// The batch that is being read, and its nodes.
    start: (Option<u64>, HashSet<Name>),
}

impl Spans {
    pub fn new(levels: &[Name]) -> Self {
        let span = |level: &Name| Span { level: level.clone(), starts: 0, mean: 0.0, max: 0 };
        Self { levels: levels.iter().map(span).collect(), ..Self::default() }
    }

    pub fn label(&mut self, node: &Name, labels: &Labels) {
        if !self.levels.is_empty() {
            self.end_start();
            let path = self.levels.iter().map(|it| labels.get(&it.level).unwrap_or(node).clone());
            self.paths.insert(node.clone(), path.collect());
        }
    }

    pub fn record(&mut self, event: &Event) {
        if let EventKind::Allocated { node, placeholder: true, recovered: false, .. } = &event.kind
            && !self.levels.is_empty()
        {
            if std::mem::replace(&mut self.start.0, event.batch) != event.batch {
                self.end_start();
            }
            self.start.1.insert(node.clone());
        }
    }

    pub fn finish(mut self) -> Vec<Span> {
        self.end_start();
        self.levels.retain(|span| span.starts > 0);
        self.levels.iter_mut().for_each(|span| span.mean /= span.starts as f64);
        self.levels
    }

    fn end_start(&mut self) {
        let nodes = std::mem::take(&mut self.start.1);
        for (depth, span) in self.levels.iter_mut().enumerate().take_while(|_| !nodes.is_empty()) {
            let paths = nodes.iter().filter_map(|node| Some(&self.paths.get(node)?[..=depth]));
            let domains = HashSet::from_iter(paths).len() as u64;
            (span.starts, span.max) = (span.starts + 1, span.max.max(domains));
            span.mean += domains as f64;
        }
    }
}
