//! The shapes at and below a node, as a recipe sees them while it is compiled.

use gambol_scene::{Diagnostic, Geometry};
use glam::Affine3A;

use crate::stage::Compiler;

/// The nodes with models at and below a node.
pub(crate) fn models<'a>(
    compiler: &'a Compiler<'_>,
    top: usize,
) -> impl Iterator<Item = (usize, &'a gambol_scene::Model)> {
    let model = |node: usize| compiler.graph[compiler.hierarchy.ids()[node]].model.as_deref();
    compiler.hierarchy.subtree(top).filter_map(move |node| Some((node, model(node)?)))
}

/// Calls `visit` with each geometry at and below a node, and its transform into that node's space at rest.
pub(crate) fn for_each_geometry(
    compiler: &Compiler<'_>,
    top: usize,
    mut visit: impl FnMut(&Geometry, &Affine3A),
) -> Result<(), Diagnostic> {
    const MAX_PRIMITIVES: u64 = 4_000_000;
    let count = models(compiler, top).fold(0_u64, |sum, (_, model)| sum.saturating_add(model.primitive_count()));
    if !(1..=MAX_PRIMITIVES).contains(&count) {
        let path = compiler.path(top);
        return Err(Diagnostic::error(format!(
            "\"{path}\" has {count} triangles, and this needs 1 to {MAX_PRIMITIVES}"
        )));
    }
    for (node, model) in models(compiler, top) {
        let above = std::iter::successors(Some(node), |&node| compiler.hierarchy.parent(node));
        let locals = above.take_while(|&node| node != top).map(|node| compiler.rest.locals[node].matrix());
        let top_from_node = locals.fold(Affine3A::IDENTITY, |below, local| local * below);
        model.for_each_part(&top_from_node, &mut |part, top_from_part| visit(&part.geometry, top_from_part));
    }
    Ok(())
}
