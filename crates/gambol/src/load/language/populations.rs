//! What flocks and particles share: ranges, named obstacles, and blocks that become scenes of their own.

use gambol_motion::Span;
use gambol_scene::expr::{Expr, Type};

use super::values::constant;
use super::{Arguments, Block, Context, Lowered, Slot, control, keywords};
use crate::Scene;
use crate::population::OWN_VARIABLES;
use crate::stage::{Target, Variable};
use crate::syntax::Statement;

impl<'s> Arguments<'s> {
    pub(super) fn single(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<f32>> {
        Ok(self.number(slot)?.map(|value| value as f32))
    }

    /// Replaces a setting if it is written.
    pub(super) fn update(&mut self, key: &'s str, setting: &mut f32) -> Lowered<()> {
        *setting = self.single(key)?.unwrap_or(*setting);
        Ok(())
    }

    /// One number, or a range such as `"0.5..2"`.
    pub(super) fn span(&mut self, key: &'s str) -> Lowered<Option<Span>> {
        let Some(entry) = self.entry(key) else { return Ok(None) };
        let ends = match entry.piece().and_then(|piece| Some((piece, piece.text.find("..")?))) {
            Some((piece, dots)) => {
                [0..dots, dots + 2..piece.text.len()].map(|end| piece.slice(end).expr(&self.scope, Some(Type::Number)))
            }
            None => [(); 2].map(|()| entry.expr(&self.scope, Type::Number)),
        };
        let [low, high] = ends.map(|end| constant(&end?, &entry.origin));
        Ok(Some(Span::new(low? as f32, high? as f32)))
    }

    /// A node that must be named.
    pub(super) fn target(&mut self, position: usize, what: &str) -> Lowered<Target> {
        let node = self.node(position)?;
        Ok(Target::Named(self.need(node, what)?, self.origin(position).clone()))
    }
}

/// Splits a block into the statement with what describes the population, and what describes a member.
///
/// The population has the statements in `own`, loops and conditions that hold any, and the transforms
/// that come first. Both have every `let` and `define`.
pub(super) fn split(s: &Statement, own: &[&str]) -> (Statement, Vec<Statement>) {
    fn holds(s: &Statement, own: &[&str]) -> bool {
        own.contains(&s.keyword.as_str())
            || control::WORDS.contains(&s.keyword.as_str()) && s.children.iter().any(|child| holds(child, own))
    }
    let mut population = Vec::new();
    let mut member = Vec::new();
    let mut placing = true;
    for child in s.children.iter() {
        let names = ["let", "define"].contains(&child.keyword.as_str());
        placing &= names || keywords::places(&child.keyword);
        // A misspelt word is offered to the population, which knows what it may have been meant as.
        let misspelt = keywords::find(&child.keyword).is_err() && !control::WORDS.contains(&child.keyword.as_str());
        let stays = placing || misspelt || holds(child, own);
        population.extend((names || stays).then(|| child.clone()));
        member.extend((names || !stays).then(|| child.clone()));
    }
    if member.iter().all(|child| ["let", "define"].contains(&child.keyword.as_str())) {
        member.clear();
    }
    (Statement { children: population.into(), ..s.clone() }, member)
}

/// For a statement that a population does not take: a suggestion from its own words, if one is near.
pub(super) fn not_ours(s: &Statement, own: &[&str]) -> Lowered<bool> {
    match gambol_scene::closest(&s.keyword, own.iter().copied()) {
        Some(near) if keywords::find(&s.keyword).is_err() => {
            let fault = s.origin.error(format!("there is no keyword \"{}\" here", s.keyword));
            Err(fault.with_help(format!("did you mean \"{near}\"?")))
        }
        _ => Ok(false),
    }
}

/// Builds a member's statements into a scene, whose clips are those of its imports if `with_clips`.
pub(super) fn member(cx: &mut Context, block: &Block, statements: &[Statement], with_clips: bool) -> Lowered<Scene> {
    let mut block = block.clone();
    let shared = cx.scene.script.variables.len();
    let failures = cx.failures;
    for name in OWN_VARIABLES {
        block.scope.bind(name, Expr::input(cx.start.len()));
        cx.start.push(0.0);
        let name = name.to_owned();
        let origin = Default::default();
        let variable = Variable { name, kind: Type::Number, initial: 0.0, range: None, keys: None, origin };
        cx.scene.script.variables.push(variable);
    }
    let (mut scene, imports) = cx.separate(&block, statements);
    cx.scene.script.variables.truncate(shared);
    cx.start.truncate(shared + 1);
    if with_clips {
        scene.content.clips = imports.into_iter().flat_map(|import| import.clips).collect();
    }
    cx.clean_since(failures).map(|()| scene)
}
