//! Numbers as different countries and programs write them.

const LONGEST_NUMBER: usize = 64;
const THOUSANDS_MARKS: [&str; 8] = [",", ".", " ", "'", "’", "\u{a0}", "\u{202f}", "\u{2009}"];

/// What points and commas mean in a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Marks {
    DecimalPoint,
    DecimalComma,
    /// Nothing has shown which, so either is a decimal mark. That leaves 1,234 open, unless `trusts_comma`.
    Either {
        trusts_comma: bool,
    },
}

impl Marks {
    #[inline]
    pub fn parse(self, cell: &[u8]) -> Option<f64> {
        match self {
            Marks::DecimalComma => with_decimal(cell, b','),
            _ if let Ok(value) = fast_float2::parse(cell) => Some(value),
            Marks::DecimalPoint => with_decimal(cell, b'.'),
            Marks::Either { trusts_comma } => match (with_decimal(cell, b'.'), with_decimal(cell, b',')) {
                (Some(point), Some(comma)) if point != comma && cell.contains(&b',') => trusts_comma.then_some(comma),
                (point, comma) => point.or(comma),
            },
        }
    }
}

/// Whether the number is negative, and the rest of it.
fn unsigned(cell: &[u8]) -> (bool, &[u8]) {
    let negative = ["-", "−", "–"].iter().find_map(|minus| cell.strip_prefix(minus.as_bytes()));
    match (negative, cell) {
        (Some(rest), _) | (_, [b'(', rest @ .., b')'] | [rest @ .., b'-']) => (true, rest),
        _ => (false, cell.strip_prefix(b"+").unwrap_or(cell)),
    }
}

/// Any other mark must set off whole groups of three digits.
pub(crate) fn with_decimal(cell: &[u8], decimal: u8) -> Option<f64> {
    let (is_negative, mut rest) = unsigned(cell);
    if !rest.first().is_some_and(|first| first.is_ascii_digit() || *first == decimal) || rest.len() > LONGEST_NUMBER {
        return fast_float2::parse(cell).ok().filter(|_| decimal == b'.' || !cell.contains(&b'.'));
    }
    let (mut plain, mut length) = ([0; LONGEST_NUMBER], 0);
    loop {
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (length == 0 || digits == 3).then_some(())?;
        plain[length..length + digits].copy_from_slice(&rest[..digits]);
        (length, rest) = (length + digits, &rest[digits..]);
        if rest.first().is_none_or(|next| *next == decimal) {
            break;
        }
        let Some(after) = THOUSANDS_MARKS.iter().find_map(|mark| rest.strip_prefix(mark.as_bytes())) else { break };
        (digits <= 3 && plain[0] != b'0').then_some(())?;
        rest = after;
    }
    for (index, &byte) in rest.iter().enumerate() {
        plain[length + index] = match byte {
            _ if byte == decimal => b'.',
            b'.' => return None,
            // Fortran's exponent; the sign tells it from a name such as 3D1.
            b'D' | b'd' if matches!(rest.get(index + 1), Some(b'+' | b'-')) => b'e',
            _ => byte,
        };
    }
    let value: f64 = fast_float2::parse(&plain[..length + rest.len()]).ok()?;
    Some(if is_negative { -value } else { value })
}

pub(crate) fn boolean(cell: &[u8]) -> Option<bool> {
    ["false", "true"].iter().position(|word| word.as_bytes().eq_ignore_ascii_case(cell)).map(|position| position == 1)
}

#[cfg(test)]
mod tests {
    use super::Marks::*;

    #[test]
    fn local_spellings_give_their_value_and_doubtful_ones_none() {
        let open = Either { trusts_comma: false };
        for (marks, cell, expected) in [
            (DecimalPoint, "1,234,567.5", Some(1_234_567.5)),
            (DecimalPoint, "−2.5", Some(-2.5)),
            (DecimalPoint, "(2.5)", Some(-2.5)),
            (DecimalPoint, "2.5-", Some(-2.5)),
            (DecimalPoint, "1.5D+02", Some(150.0)),
            (DecimalPoint, "1,5", None),
            (DecimalPoint, "0,125", None),
            (DecimalPoint, "2024-01", None),
            (DecimalComma, "1.234,5", Some(1234.5)),
            (DecimalComma, "1\u{a0}234,5", Some(1234.5)),
            (DecimalComma, "-,5e1", Some(-5.0)),
            (DecimalComma, "1.5", None),
            (DecimalComma, ".5", None),
            (open, "1.234", Some(1.234)),
            (open, "1,25", Some(1.25)),
            (open, "1,234", None),
        ] {
            assert_eq!(marks.parse(cell.as_bytes()), expected, "{cell}");
        }
    }
}
