use super::Engine;
use crate::model::{Error, UsageHistory};

impl Engine {
    /// The past use of the queues and users that have a half-life, to be stored. Waits for a running round.
    pub fn export_history(&self) -> UsageHistory {
        self.between_rounds(|planner| planner.export_history())
    }

    /// Replaces all past use with what was exported, by this engine or by one on the same clock. It decays
    /// for the time since then. Queues without a half-life are left out. Waits for a running round.
    pub fn import_history(&self, history: &UsageHistory) -> Result<(), Error> {
        history.validate()?;
        self.between_rounds(|planner| planner.import_history(history));
        Ok(())
    }
}
