//! Every keyword of the language, gathered from the files that implement them.

use gambol_scene::Diagnostic;

use super::{Block, Context, Lowered};
use crate::syntax::Statement;

type Run = fn(&mut Context, &mut Block, &Statement) -> Lowered<()>;

/// A word, and what to do with a statement that starts with it.
pub(crate) type Keyword = (&'static str, Run);

/// These only shape and place things, so a prototype made of them can become one shared model.
const SHAREABLE: &[&[Keyword]] = &[
    super::transforms::KEYWORDS,
    super::shapes::KEYWORDS,
    super::prototype::KEYWORDS,
    super::materials::KEYWORDS,
    super::nodes::SHAREABLE,
    super::implicit::KEYWORDS,
    super::mesh::KEYWORDS,
];

/// These need nodes of their own.
const OTHERS: &[&[Keyword]] = &[
    // One line for each file.
    super::deformers::KEYWORDS,
    super::environment::KEYWORDS,
    super::events::KEYWORDS,
    super::flocks::KEYWORDS,
    super::clips::KEYWORDS,
    super::ik::KEYWORDS,
    crate::load::language::figures::KEYWORDS,
    super::import::KEYWORDS,
    super::particles::KEYWORDS,
    super::motions::KEYWORDS,
    super::nodes::KEYWORDS,
    super::physics::KEYWORDS,
    super::sounds::KEYWORDS,
];

/// Words from other languages, and ours for the same thing.
const SYNONYMS: [(&str, &str); 11] = [
    ("cube", "box"),
    ("move", "translate"),
    ("position", "translate"),
    ("model", "import"),
    ("load", "import"),
    ("loop", "repeat"),
    ("def", "define"),
    ("color", "material"),
    ("path", "travel"),
    ("audio", "sound"),
    ("speaker", "sound"),
];

fn all() -> impl Iterator<Item = (&'static Keyword, bool)> {
    let listed =
        |tables: &'static [&[Keyword]], shareable| tables.iter().copied().flatten().map(move |k| (k, shareable));
    listed(SHAREABLE, true).chain(listed(OTHERS, false))
}

/// What runs a keyword, and whether it can be part of a shared model.
pub(super) fn find(word: &str) -> Lowered<(Run, bool)> {
    all().find(|(keyword, _)| keyword.0 == word).map(|(keyword, shareable)| (keyword.1, shareable)).ok_or_else(|| {
        let fault = Diagnostic::error(format!("there is no keyword \"{word}\" here"));
        match SYNONYMS.iter().find(|pair| pair.0 == word) {
            Some((_, ours)) => fault.with_help(format!("did you mean \"{ours}\"?")),
            None => fault.suggesting(word, all().map(|(keyword, _)| keyword.0).chain(super::control::WORDS)),
        }
    })
}

/// Whether it is a transform.
pub(super) fn places(word: &str) -> bool {
    super::transforms::KEYWORDS.iter().any(|keyword| keyword.0 == word)
}

/// Whether it changes how the statements after it are read.
pub(super) fn sets_context(word: &str) -> bool {
    places(word) || ["material", "define", "var", "keys", "hinge", "slide", "ball", "free"].contains(&word)
}

#[cfg(test)]
#[test]
fn no_word_is_a_keyword_twice() {
    let mut words: Vec<&str> = all().map(|(keyword, _)| keyword.0).chain(super::control::WORDS).collect();
    words.sort_unstable();
    assert_eq!(words.array_windows().find(|[a, b]| a == b), None);
}
