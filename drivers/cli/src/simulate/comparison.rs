//! The difference between two runs, for the terminal.

use longshore_formats::printable;
use longshore_report::rows::{self, Row, SAME_LIMITS};
use longshore_report::units::{counted, span};
use longshore_report::{Run, Sentences, figures};
use longshore_sim::{Difference, Summary};
use serde::Serialize;

use super::tables;
use crate::terminal::{self, Table};

const RESULTS_SHOWN: usize = 80;

pub fn json([before, after]: &[Run; 2], difference: &Difference) -> String {
    #[derive(Serialize)]
    struct Comparison<'a> {
        verdict: Sentences,
        before: &'a Summary,
        after: &'a Summary,
        difference: &'a Difference,
    }
    terminal::json(&Comparison {
        verdict: Sentences::of(difference),
        before: &before.summary,
        after: &after.summary,
        difference,
    })
}

pub fn describe(runs: &[Run; 2], difference: &Difference) -> String {
    let Difference { results, newly_waiting, no_longer_waiting, .. } = difference;
    let mut sections = Vec::from(runs.each_ref().map(|run| {
        let Summary { seconds, nodes, .. } = run.summary;
        let (length, nodes) = (span(seconds.as_secs_f64()), counted(nodes as u64, "node"));
        let verdicts = tables::verdicts(&run.summary).replace('\n', "\n  ");
        let (title, took) = (run.title(), span(run.took.as_secs_f64()));
        format!("{}\n  Simulated {length} on {nodes} in {took}\n  {verdicts}", printable(&title))
    }));
    let Sentences { losers, winners } = Sentences::of(difference);
    let opening = [losers, winners]
        .into_iter()
        .chain(figures::cut(runs))
        .map(|line| printable(&line).to_string());
    sections.insert(0, Vec::from_iter(opening).join("\n"));
    sections
        .push(table("LIMIT", rows::settings(difference), usize::MAX).unwrap_or(SAME_LIMITS.into()));
    let notable = rows::results(difference).into_iter().flatten().collect();
    sections.push(table("RESULT", notable, RESULTS_SHOWN).unwrap_or(match results.len() {
        0 => "The results are the same.".into(),
        _ => "The results differ only in details, which --json lists.".into(),
    }));
    let apps = [("Newly waiting", newly_waiting), ("No longer waiting", no_longer_waiting)];
    for (title, apps) in apps {
        sections.extend(rows::some_of(apps).map(|apps| format!("{title}: {}", printable(&apps))));
    }
    let still_waiting = tables::waiting(&runs[1].summary);
    sections.extend(still_waiting.map(|list| format!("After the change:\n{list}")));
    sections.join("\n\n")
}

fn table(what: &str, rows: Vec<Row>, most: usize) -> Option<String> {
    let (mut table, all) =
        (Table::new(2, ["QUEUE", what, "BEFORE", "AFTER", "CHANGE"]), rows.len());
    for Row { owner, figure, before, after, delta, .. } in rows.into_iter().take(most) {
        table.row([owner, figure, before, after, delta]);
    }
    (all > 0).then(|| format!("{table}{}", tables::rest(all, most)))
}
