//! Compares a stored value with the way that a sentence writes one.

use chrono::NaiveDate;

use super::words;

const SCALES: [(&str, f64); 4] = [("thousand", 1e3), ("million", 1e6), ("billion", 1e9), ("trillion", 1e12)];

/// An ISO date as people write it, and anything else as it is.
pub fn spoken(value: &str) -> String {
    value.parse::<NaiveDate>().map_or_else(|_| value.into(), |date| date.format("%-d %B %Y").to_string())
}

pub fn is_scale(word: &str) -> bool {
    SCALES.iter().any(|&(scale, _)| scale == word)
}

/// Whether two numbers agree, as far as the written one is exact. `None` unless both are numbers.
pub fn same_number(written: &str, stored: &str) -> Option<bool> {
    let ((written, step), (stored, _)) = number(written).zip(number(stored))?;
    Some((written - stored).abs() <= step / 2.0)
}

/// Whether all that is written is in the stored value: a year or a surname, say.
pub fn is_part_of(written: &str, stored: &str) -> bool {
    let parts = |text| words(text).into_iter().map(|word| without_ordinal(word.key)).filter(|part| part != "of");
    let stored: Vec<_> = parts(stored).collect();
    parts(written).all(|part| stored.contains(&part))
}

/// With the value of its last digit.
fn number(text: &str) -> Option<(f64, f64)> {
    let scaled = SCALES.iter().find_map(|&(word, scale)| Some((text.strip_suffix(word)?, scale)));
    let (digits, scale) = scaled.unwrap_or((text, 1.0));
    let digits = digits.trim().replace(',', "");
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    Some((digits.parse::<f64>().ok().filter(|value| value.is_finite())? * scale, scale / 10f64.powi(decimals as i32)))
}

fn without_ordinal(word: String) -> String {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)?.parse::<u32>().ok());
    digits.map_or(word, |digits| digits.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_written_in_several_ways() {
        let agrees =
            ["4,213,000", "4.2 million", "4.3 million", "4213001", "Tarn"].map(|text| same_number(text, "4213000"));
        assert_eq!(agrees, [Some(true), Some(true), Some(false), Some(false), None]);
        let agrees = ["March 7th, 1984", "1984", "July 3, 1984"].map(|text| is_part_of(text, &spoken("1984-03-07")));
        assert_eq!(agrees, [true, true, false]);
    }
}
