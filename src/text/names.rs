//! The forms in which names are compared.

use heck::ToSnakeCase;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

/// Two references name the same entity if they fold to the same text.
pub fn fold(name: &str) -> String {
    let mut name = name.split_whitespace().join(" ");
    if name.is_ascii() {
        name.make_ascii_lowercase();
        return name;
    }
    let decomposed: String = name.nfd().collect();
    caseless::default_case_fold_str(&decomposed).nfc().collect()
}

/// As [`fold`], and `owned_by`, `owned-by`, `owned by` and `ownedBy` are the same.
pub fn fold_relation(name: &str) -> String {
    let mut folded = fold(name);
    folded.retain(|c| !(c == '_' || c == '-' || c.is_whitespace()));
    folded
}

/// An identifier as the words that a language model knows: `ownedBy` becomes `owned by`.
pub fn spell_out(identifier: &str) -> String {
    identifier.to_snake_case().replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_and_composition_but_not_accents() {
        assert_eq!(fold(" STRASSE "), fold("Straße"));
        assert_eq!(fold("Zoe\u{308}"), fold("ZOË"));
        assert_ne!(fold("Zoe"), fold("Zoë"));
    }

    #[test]
    fn any_run_of_spaces_is_one_space() {
        for spelling in ["Team\u{a0}Harbour", "Team  Harbour", "Team\tHarbour\u{202f}", "Team\r\nHarbour"] {
            assert_eq!(fold(spelling), "team harbour");
        }
    }

    #[test]
    fn relation_spellings_agree() {
        for spelling in ["owned_by", "Owned-By", "ownedBy", "OWNED BY"] {
            assert_eq!(fold_relation(spelling), "ownedby");
            assert_eq!(spell_out(spelling), "owned by");
        }
    }
}
