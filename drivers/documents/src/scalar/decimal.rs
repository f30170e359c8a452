//! Exact decimal numbers, because a float cannot hold every amount.

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    negative: bool,
    digits: u128,
    exponent: i32,
    /// Digits that did not fit were dropped, and not all were zero.
    cut: bool,
}

/// Above every `i64`, and small enough to multiply by 2^60.
const DIGITS_MAX: u128 = 10_u128.pow(19);

impl Decimal {
    /// The number with which the text starts, and the rest of the text.
    pub fn leading(text: &str) -> Option<(Self, &str)> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, mut rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let exponent = -i32::try_from(fraction.len()).ok()?;
        let mut number = Self { negative: text.starts_with('-'), digits: 0, exponent, cut: false };
        for digit in whole.bytes().chain(fraction.bytes()) {
            if number.digits < DIGITS_MAX {
                number.digits = number.digits * 10 + u128::from(digit - b'0');
            } else {
                number.exponent = number.exponent.saturating_add(1);
                number.cut |= digit != b'0';
            }
        }
        if let Some(signed) = rest.strip_prefix(['e', 'E']) {
            let (power, after) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
            // Without digits, an `E` is the suffix for 10^18.
            if !power.is_empty() {
                let power = power.parse().unwrap_or(i32::MAX);
                let power = if signed.starts_with('-') { -power } else { power };
                number.exponent = number.exponent.saturating_add(power);
                rest = after;
            }
        }
        Some((number, rest))
    }

    pub fn is_negative(self) -> bool {
        self.negative && self.digits > 0
    }

    /// The magnitude times `factor` times ten to the `power`, rounded up, and whether it is exact.
    /// `None` on overflow.
    pub fn times(self, factor: u64, power: i32) -> Option<(u128, bool)> {
        let product = self.digits.checked_mul(factor.into())?;
        let exponent = self.exponent.saturating_add(power);
        let (whole, exact) = match 10_u128.checked_pow(exponent.unsigned_abs()) {
            _ if product == 0 => (0, true),
            scale if exponent >= 0 => (product.checked_mul(scale?)?, true),
            Some(scale) => (product / scale, product % scale == 0),
            None => (0, false),
        };
        let exact = exact && !self.cut;
        Some((whole.checked_add((!exact).into())?, exact))
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
