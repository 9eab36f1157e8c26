//! Running statements inside a node of a scene that already exists, for builders that take script.

use gambol_formats::Files;
use gambol_scene::NodeId;
use gambol_scene::expr::{Expr, Scope as _};

use super::{Block, Context, Lowered, on_deep_stack};
use crate::syntax::{SourceText, Statement};
use crate::{Message, OpenOptions, Result, Scene, syntax};

/// A copy of the scene, after `text` has run in the block of `node`. Version lines are optional, and are skipped.
pub(crate) fn extend(
    scene: &Scene,
    node: NodeId,
    text: &str,
    mut handler: impl FnMut(&mut Context<'_>, &mut Block, &Statement) -> Lowered<bool> + Send,
) -> Result<Scene> {
    on_deep_stack(move || {
        let statements = syntax::parse(SourceText { file: None, text: text.to_owned() })?;
        let mut files = Files::default();
        let options = OpenOptions::new();
        let mut cx = Context::new(&mut files, &options);
        cx.scene = scene.clone();
        let mut block = cx.top_block().inner(Some(node), false);
        block.scope.seed = scene.script.seed();
        for variable in &scene.script.variables {
            block.scope.bind(&variable.name, Expr::input(cx.start.len()).typed(variable.kind));
            cx.start.push(variable.initial);
        }
        cx.run(&mut block, &statements, &mut |cx, block, s| Ok(s.keyword == "gambol" || handler(cx, block, s)?));
        cx.check_idle(&mut block);
        cx.find_references();
        let mut scene = cx.scene;
        let faults = cx.faults;
        scene.messages.extend(files.take_messages().into_iter().map(Message));
        scene.inputs.extend_from_slice(files.inputs());
        if faults.is_empty() { Ok(scene) } else { Err(faults) }
    })
}
