//! What is said of a run on standard error.

use longshore_formats::{misfits, printable};
use longshore_report::{Run, units};
use longshore_sim::Summary;

use crate::terminal;

/// Refused steps that get a warning each. `--json` has more, and the event log every rejection.
const REFUSALS_SHOWN: usize = 10;

/// In a comparison, it says which run is meant.
fn remark(run: &Run, kind: &str, text: impl std::fmt::Display) {
    match run.side {
        "" => terminal::remark(format_args!("{kind}: {text}")),
        _ => terminal::remark(format_args!("{kind}: with {}: {text}", printable(&run.label))),
    }
}

pub fn warn(run: &Run) {
    let Summary { refused, expectations, total, peak_allocated, .. } = &run.summary;
    if total.apps.submitted == 0 && total.asks.submitted == 0 && expectations.checked == 0 {
        remark(run, "warning", "no work was submitted");
    } else if peak_allocated.is_empty() && total.asks.pending > 0 {
        let text = "there are no nodes\n  fix: add some, as in --nodes 10:cpu=32,memory=128Gi";
        remark(run, "warning", text);
    }
    for misfit in misfits(&run.config, &run.summary.capacity) {
        remark(run, "warning", printable(&misfit));
    }
    for refusal in refused.first.iter().take(REFUSALS_SHOWN) {
        remark(run, "warning", refusal);
    }
    if refused.count > REFUSALS_SHOWN as u64 {
        let all = units::count(refused.count);
        remark(run, "warning", format_args!("{all} steps were refused in all"));
    }
    if expectations.skipped > 0 {
        let skipped = units::counted(expectations.skipped, "expectation");
        remark(run, "warning", format_args!("--until left {skipped} unchecked"));
    }
}

pub fn tell_failures(run: &Run, with_audit: bool) {
    for failure in &run.summary.expectations.failed {
        remark(run, "failed", failure);
    }
    if with_audit && !run.summary.audit.clean {
        remark(run, "failed", crate::audit::describe(&run.summary.audit));
    }
}
