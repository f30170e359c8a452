//! Tables of jobs: Slurm's accounting, Alibaba's openb lists, and any other under a header.

mod cells;
mod columns;
mod dates;
mod history;
mod jobs;
mod openb;
mod table;

pub(crate) use columns::Mapping;
pub(crate) use history::History;
use table::Table;
pub(crate) use table::has_header;

use longshore_documents::report::{Parsed, Report};
use longshore_documents::source::Text;
use longshore_documents::timeline::Timeline;

/// Reads each list under its own header. The jobs that are returned need to know the nodes.
pub(crate) fn read(
    text: &mut Text,
    mapping: &Mapping,
    timeline: &mut Timeline,
    report: &mut Report,
) -> Parsed<Vec<History>> {
    let (mut table, mut histories) = (Table::find(text, mapping)?, Vec::new());
    while !report.is_full() && table.next_list() {
        match table.has(openb::TELLTALE) {
            true => openb::read_list(&mut table, timeline, report)?,
            false => histories.push(jobs::read_list(&mut table, timeline, report)?),
        }
    }
    Ok(histories)
}
