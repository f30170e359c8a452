//! Single values as people write them.

mod decimal;
mod duration;
mod quantity;
mod selector;
mod suggest;

use std::fmt;

pub use decimal::Decimal;
pub use duration::parse_duration;
pub use quantity::parse_quantity;
pub use quantity::{canonical_resource, is_yunikorn_quantity};
pub use selector::parse_selector;
pub use suggest::suggestion;

use crate::diagnostic::printable;
use crate::limits::NAME_BYTES_MAX;
use crate::report::{Problem, quoted};

/// Why a piece of text is not the value that was wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidValue {
    cause: String,
    fix: Option<String>,
}

impl InvalidValue {
    pub fn new(text: &str, cause: impl fmt::Display) -> Self {
        Self { cause: format!("{} {cause}", quoted(text)), fix: None }
    }

    fn empty() -> Self {
        Self { cause: "must not be empty".into(), fix: None }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn at(self, line: u32, field: &str) -> Problem {
        Problem { line, cause: format!("{field}: {}", self.cause), fix: self.fix }
    }
}

impl fmt::Display for InvalidValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.cause))?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {}", printable(fix)))
    }
}

impl std::error::Error for InvalidValue {}

/// A name, an id or a label's key.
pub fn parse_name(text: &str) -> Result<longshore_engine::Name, InvalidValue> {
    match text.len() {
        0 => Err(InvalidValue::empty()),
        1..=NAME_BYTES_MAX => Ok(text.into()),
        _ => Err(InvalidValue::new(text, format!("is longer than {NAME_BYTES_MAX} bytes"))),
    }
}

/// A number without a sign or a fraction. `3.0` and `3e2`, as spreadsheets write them, pass.
pub fn parse_count(text: &str, most: u64) -> Result<u64, InvalidValue> {
    let invalid = || match most {
        _ if text.is_empty() => InvalidValue::empty(),
        u64::MAX => InvalidValue::new(text, "is not a whole number, or is negative or too large"),
        _ => InvalidValue::new(text, format!("is not a whole number from 0 to {most}")),
    };
    match Decimal::leading(text.trim()) {
        Some((number, "")) if !number.is_negative() => match number.times(1, 0) {
            Some((whole, true)) => u64::try_from(whole).ok().filter(|&whole| whole <= most),
            _ => None,
        },
        _ => None,
    }
    .ok_or_else(invalid)
}
