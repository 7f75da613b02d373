//! The little English grammar that the tasks need.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Word, stem, words};

const PREPOSITIONS: [&str; 16] = [
    "of", "in", "on", "at", "by", "to", "for", "from", "with", "as", "into", "under", "after", "before", "near",
    "about",
];
const AUXILIARIES: [&str; 13] =
    ["is", "was", "are", "were", "has", "have", "had", "be", "been", "can", "does", "did", "will"];
const OTHER_FUNCTION_WORDS: [&str; 16] =
    ["the", "a", "an", "and", "or", "that", "this", "it", "its", "s", "who", "which", "his", "her", "their", "there"];
/// `t` is what is left of `isn't`.
const NEGATIONS: [&str; 8] = ["not", "no", "never", "t", "cannot", "neither", "nor", "none"];
const PRONOUNS: [&str; 10] = ["it", "its", "he", "his", "she", "her", "they", "their", "this", "these"];

/// Of a word's key.
pub fn is_function_word(word: &str) -> bool {
    PREPOSITIONS.contains(&word) || AUXILIARIES.contains(&word) || OTHER_FUNCTION_WORDS.contains(&word)
}

pub fn is_negated(text: &str) -> bool {
    words(text).iter().any(|word| {
        NEGATIONS.contains(&word.key.as_str()) && (word.key != "t" || text[..word.span.start].ends_with(['\'', '’']))
    })
}

/// A denial without its first "not". `None` if it has none.
pub fn affirmed(text: &str) -> Option<String> {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:(won['’]t)|(can['’]t|cannot)|(not |never |no longer )|(no ))|n['’]t\b")
            .expect("the pattern is valid")
    });
    let plain = |found: &Captures| {
        (1..)
            .zip(["will", "can", "", "a "])
            .find(|&(group, _)| found.get(group).is_some())
            .map_or("", |(_, plain)| plain)
    };
    DENIAL.is_match(text).then(|| DENIAL.replace(text, plain).into())
}

pub fn starts_with_pronoun(sentence: &str) -> bool {
    words(sentence).first().is_some_and(|word| PRONOUNS.contains(&word.key.as_str()))
}

/// Whether a sentence opens as one does that explains the sentence before it, or says what came of that.
pub fn points_back(sentence: &str) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let cues = "this|that|these|it|so|thus|hence|therefore|consequently|accordingly|in turn|result|consequence|cause|reason|culprit";
        Regex::new(&format!(
            r"(?i)^\W*(?:(?:and|as|a|the|its|for|because|of|root|main|direct|likely) ){{0,3}}(?:{cues})\b"
        ))
        .expect("the pattern is valid")
    });
    OPENING.is_match(sentence)
}

/// Whether a text may be about what a claim is about: it has a word of the claim's opening phrase, or another of its names.
pub fn shares_subject(claim: &str, text: &str) -> bool {
    let is_content = |word: &&Word| !is_function_word(&word.key);
    let (own, others) = (words(claim), words(text).iter().map(|word| stem(&word.key)).collect::<Vec<_>>());
    let opening = own.iter().skip_while(|word| !is_content(word)).take_while(is_content).enumerate();
    let opening = opening.take_while(|(at, word)| *at == 0 || !word.key.ends_with("ed")).map(|(_, word)| word);
    let names = own.iter().filter(is_content).filter(|word| claim[word.span.clone()].starts_with(char::is_uppercase));
    starts_with_pronoun(text)
        || starts_with_pronoun(claim)
        || opening.chain(names).any(|word| others.contains(&stem(&word.key)))
}

/// A fact as a sentence. `relation` is in plain words: a verb, a participle or a noun.
pub fn state(subject: &str, relation: &str, object: &str) -> String {
    let (first, last) =
        (relation.split(' ').next().unwrap_or_default(), relation.rsplit(' ').next().unwrap_or_default());
    let is_plural_or_verb = first.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| first.ends_with(ending));
    let has_preposition = PREPOSITIONS.contains(&last);
    if AUXILIARIES.contains(&first)
        || is_plural_or_verb && (has_preposition || first == last)
        || first == last && first.ends_with("ed")
    {
        format!("{subject} {relation} {object}.")
    } else if has_preposition {
        format!("{subject} is {relation} {object}.")
    } else {
        format!("The {relation} of {subject} is {object}.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_read_as_sentences() {
        let stated = ["capital", "place of birth", "address", "owned by", "depends on", "leads", "has part"]
            .map(|relation| state("A", relation, "B"));
        let expected = "The capital of A is B. The place of birth of A is B. The address of A is B. A is owned by B. A depends on B. A leads B. A has part B.";
        assert_eq!(stated.join(" "), expected);
    }
}
