//! Editing clips, and playing them: cross-fades, blends, state graphs and layers.

pub(crate) mod builders;
pub(crate) mod edit;
pub(crate) mod graph;
pub(crate) mod layer;

use gambol_scene::{Clip, Diagnostic};

pub use builders::{Layer, Play, States};
pub use edit::{ClipEdit, RootMotion};

/// The index of a clip, given its name or else its index.
pub(crate) fn find(clips: &[Clip], choice: &str) -> Result<usize, Diagnostic> {
    let names = || clips.iter().map(|clip| clip.name.as_str());
    let by_index = || choice.parse().ok().filter(|&index| index < clips.len());
    let by_tail = || crate::stage::by_own_name(&names().collect::<Vec<_>>(), choice);
    names().position(|name| name == choice).or_else(by_index).or_else(by_tail).ok_or_else(|| {
        let listed: Vec<String> = names().take(20).map(|name| format!("\"{name}\"")).collect();
        let help = if listed.is_empty() {
            "there are no clips".to_owned()
        } else {
            format!("the clips are {}", listed.join(", "))
        };
        Diagnostic::error(format!("there is no clip \"{choice}\"")).with_help(help).suggesting(choice, names())
    })
}
