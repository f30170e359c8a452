//! Each check has a small log that breaks it and nothing else, beside a near miss that must pass.

mod books;
mod devices;
mod gangs;
mod incidents;
mod limits;
mod log;
mod nodes;
mod orphans;
mod pools;
mod preemption;
mod reading;
mod restarts;
mod states;
mod stream;
