//! Amounts in natural units, for people and for JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Quota, Resources};

impl Resources {
    /// One amount as people write it: `0.5` for 500 of `cpu`, `2Gi` for that much `memory`.
    /// The text is exact, so bytes get a suffix only where it divides them.
    pub fn display_amount(name: &str, amount: i64) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            if Self::scale(name) == 1000 {
                let sign = if amount < 0 { "-" } else { "" };
                let (whole, part) = (amount.unsigned_abs() / 1000, amount.unsigned_abs() % 1000);
                let decimals = format!(".{part:03}");
                return write!(f, "{sign}{whole}{}", decimals.trim_end_matches(['0', '.']));
            }
            let binary = [("Pi", 50), ("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10)];
            let decimal = [("T", 12), ("G", 9), ("M", 6)];
            let suffix = (binary.map(|(suffix, power)| (suffix, 1_i64 << power)).into_iter())
                .chain(decimal.map(|(suffix, power)| (suffix, 10_i64.pow(power))))
                .filter(|(_, unit)| Self::is_bytes(name) && amount != 0 && amount % unit == 0)
                .max_by_key(|&(_, unit)| unit);
            match suffix {
                Some((suffix, unit)) => write!(f, "{}{suffix}", amount / unit),
                None => write!(f, "{amount}"),
            }
        })
    }

    /// Whether this resource is counted in bytes: memory, storage and huge pages.
    pub fn is_bytes(name: &str) -> bool {
        let name = crate::model::unpooled(name);
        name == Self::MEMORY || name.ends_with("storage") || name.starts_with("hugepages-")
    }
}

fn list<'a>(
    f: &mut fmt::Formatter<'_>,
    amounts: impl Iterator<Item = (&'a str, i64)>,
) -> fmt::Result {
    let mut separator = "";
    for (name, amount) in amounts {
        write!(f, "{separator}{name}={}", Resources::display_amount(name, amount))?;
        separator = ", ";
    }
    if separator.is_empty() { f.write_str("none") } else { Ok(()) }
}

/// A JSON number. Whole amounts stay integers, so that they are exact at any size.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "an amount, as a number")]
enum Natural {
    Whole(i64),
    Fraction(f64),
}

impl Natural {
    fn of(name: &str, amount: i64) -> Self {
        match Resources::scale(name) {
            scale if amount % scale == 0 => Self::Whole(amount / scale),
            scale => Self::Fraction(amount as f64 / scale as f64),
        }
    }

    /// The stored amount, unless the number is negative, too large or too fine for the resource.
    fn stored(&self, name: &str) -> Option<i64> {
        let scale = Resources::scale(name);
        match *self {
            Self::Whole(whole) => whole.checked_mul(scale),
            Self::Fraction(value) => {
                let stored = (value * scale as f64).round();
                (stored < i64::MAX as f64 && stored / scale as f64 == value)
                    .then_some(stored as i64)
            }
        }
        .filter(|&stored| stored >= 0)
    }
}

fn read<'de, D: Deserializer<'de>, T: FromIterator<(String, i64)>>(from: D) -> Result<T, D::Error> {
    let convert = |(name, number): (String, Natural)| match number.stored(&name) {
        Some(amount) => Ok((name, amount)),
        None => Err(de::Error::custom(format!(
            "the amount of {name:?} is negative, too large, or finer than that resource is counted"
        ))),
    };
    BTreeMap::<String, Natural>::deserialize(from)?.into_iter().map(convert).collect()
}

macro_rules! natural_units {
    ($amounts:ty) => {
        impl fmt::Display for $amounts {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                list(f, self.iter())
            }
        }

        impl fmt::Debug for $amounts {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{{{self}}}")
            }
        }

        impl Serialize for $amounts {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_map(self.iter().map(|(name, amount)| (name, Natural::of(name, amount))))
            }
        }

        impl<'de> Deserialize<'de> for $amounts {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                read(from)
            }
        }
    };
}

natural_units!(Resources);
natural_units!(Quota);

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn json_uses_natural_units_and_reads_back_exactly() {
        let request: Resources =
            [("cpu", 500), ("memory", 1 << 30), (Resources::GPU, 250)].into_iter().collect();
        let json = serde_json::to_string(&request).unwrap();
        assert_eq!(json, r#"{"cpu":0.5,"memory":1073741824,"nvidia.com/gpu":0.25}"#);
        assert_eq!(serde_json::from_str::<Resources>(&json).unwrap(), request);
    }

    #[test]
    fn json_that_would_be_rounded_is_refused() {
        for json in [r#"{"memory":0.5}"#, r#"{"cpu":0.0001}"#, r#"{"cpu":-1}"#, r#"{"cpu":1e30}"#] {
            assert!(serde_json::from_str::<Resources>(json).is_err(), "{json}");
        }
    }

    #[test]
    fn a_zero_in_a_quota_survives_json() {
        let forbids = Quota::new().with("fpga", 0);
        assert_eq!(serde_json::from_str::<Quota>(r#"{"fpga":0}"#).unwrap(), forbids);
    }

    #[test]
    fn text_is_exact() {
        let text = |name, amount| Resources::display_amount(name, amount).to_string();
        assert_eq!(text("cpu", 10_000), "10");
        assert_eq!(text("cpu", 1050), "1.05");
        assert_eq!(text("memory", 2_000_000_000), "2G");
        assert_eq!(text("memory", 1025), "1025");
        assert_eq!(text("pods", 1024), "1024");
    }
}
