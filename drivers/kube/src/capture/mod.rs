//! Writes the cluster out as input for `longshore simulate`: once as a dump, or as it changes as a
//! recording. `docs/inputs.md` has the format.

mod dump;
mod excerpt;
mod recorder;

pub(crate) use self::dump::Dumper;
pub(crate) use self::excerpt::opening;
pub(crate) use self::recorder::Recorder;
