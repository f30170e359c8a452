//! Reads queue configurations, manifests, scenarios and traces into engine values.

mod workload;

pub use workload::{
    Action, AppExpectation, AskExpectation, Expectation, Origin, Step, Task, Workload,
};
