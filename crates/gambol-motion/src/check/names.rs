//! What a clip's name says it is meant to be.

/// The first word of a name that is one of some words, or a form of one such as `jumping` or `stairs`.
///
/// Words are parted by anything but letters, and by a capital after a small letter: `JumpLoop`, `jump_02`.
pub(super) fn word_among(name: &str, wanted: &[&str]) -> Option<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let mut words = spaced.split(|letter: char| !letter.is_alphabetic());
    words.find(|word| wanted.iter().any(|stem| is_form_of(word, stem))).map(str::to_owned)
}

fn is_form_of(word: &str, stem: &str) -> bool {
    let Some(ending) = word.strip_prefix(stem) else { return false };
    // As in `sitting` and `swimming`.
    let doubled = ending.strip_prefix(&stem[stem.len() - 1..]);
    ["", "s", "ed", "ing"].contains(&ending) || doubled == Some("ing")
}

#[cfg(test)]
mod tests {
    use super::word_among;

    #[test]
    fn only_whole_words_count() {
        let found = |name| word_among(name, &["sit", "air", "jump", "cycle"]);
        for name in ["visits_a_chair", "repair", "bicycle", "transition", "jumper"] {
            assert_eq!(found(name), None, "{name}");
        }
        for (name, word) in [("Sitting Idle", "sitting"), ("RunJump02", "jump"), ("rig|WALK_CYCLE", "cycle")] {
            assert_eq!(found(name).as_deref(), Some(word));
        }
    }
}
