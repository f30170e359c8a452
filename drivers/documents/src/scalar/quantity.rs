//! Amounts of a resource, in the forms of Kubernetes and YuniKorn.

use longshore_engine::{Pool, Resources};

use super::{Decimal, InvalidValue};

/// Each with its factor and its power of ten. YuniKorn knows those from `k` on.
const SUFFIXES: [(&str, u64, i32); 16] = [
    ("n", 1, -9),
    ("u", 1, -6),
    ("m", 1, -3),
    ("", 1, 0),
    ("k", 1, 3),
    ("M", 1, 6),
    ("G", 1, 9),
    ("T", 1, 12),
    ("P", 1, 15),
    ("E", 1, 18),
    ("Ki", 1 << 10, 0),
    ("Mi", 1 << 20, 0),
    ("Gi", 1 << 30, 0),
    ("Ti", 1 << 40, 0),
    ("Pi", 1 << 50, 0),
    ("Ei", 1 << 60, 0),
];

/// An amount such as `1.5`, `500m`, `2Gi` or `1e3`, in the units of [`Resources`].
///
/// `vcore` is `cpu`. Cores and GPUs round up to thousandths and bytes to whole bytes. A fraction of
/// any other resource is an error.
///
/// ```
/// # use longshore_documents::scalar::parse_quantity;
/// assert_eq!(parse_quantity("cpu", "1.5"), Ok(1500));
/// assert_eq!(parse_quantity("memory", "0.5Ki"), Ok(512));
/// assert!(parse_quantity("pods", "1.5").is_err());
/// ```
pub fn parse_quantity(resource: &str, text: &str) -> Result<i64, InvalidValue> {
    let resource = canonical_resource(Pool::split(resource).map_or(resource, |(plain, _)| plain));
    let invalid = |cause| InvalidValue::new(text, cause);
    let Some((number, suffix)) = Decimal::leading(text.trim()) else {
        return Err(invalid("is not a quantity").fix(FORMS));
    };
    let suffix = suffix.trim_start();
    let Some(&(_, factor, power)) = SUFFIXES.iter().find(|(known, ..)| *known == suffix) else {
        return Err(invalid("is not a quantity").fix(suffix_fix(suffix)));
    };
    if number.is_negative() {
        return Err(invalid("is negative"));
    }
    let in_thousandths = Resources::scale(resource) == 1000;
    let (amount, exact) = (number.times(factor, power + if in_thousandths { 3 } else { 0 }))
        .and_then(|(amount, exact)| Some((i64::try_from(amount).ok()?, exact)))
        .ok_or_else(|| invalid("is too large"))?;
    if !exact && !in_thousandths && !Resources::is_bytes(resource) {
        return Err(invalid("is a fraction").fix("only cpu and nvidia.com/gpu have fractions"));
    }
    Ok(amount)
}

const FORMS: &str = "write a number and at most one suffix, as in 2, 1.5, 500m, 4G or 8Gi";

fn suffix_fix(suffix: &str) -> String {
    match suffix.to_ascii_uppercase().as_bytes() {
        [b'K'] | [b'K', b'B' | b'I'] | b"KIB" => "use k for 1000 or Ki for 1024".into(),
        &[unit @ (b'M' | b'G' | b'T' | b'P' | b'E'), ref rest @ ..]
            if matches!(rest, b"" | b"B" | b"I" | b"IB") =>
        {
            format!("use {0} for powers of 1000 or {0}i for powers of 1024", char::from(unit))
        }
        _ => FORMS.into(),
    }
}

/// The engine's name for a resource.
pub fn canonical_resource(name: &str) -> &str {
    if name == "vcore" { Resources::CPU } else { name }
}

/// Whether YuniKorn knows this form: digits and a suffix, with `m` for `vcore` alone.
pub fn is_yunikorn_quantity(resource: &str, text: &str) -> bool {
    let text = text.trim();
    let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let known = &SUFFIXES[if resource == "vcore" { 2 } else { 3 }..];
    suffix.len() < text.len() && known.iter().any(|(known, ..)| *known == suffix.trim_start())
}
