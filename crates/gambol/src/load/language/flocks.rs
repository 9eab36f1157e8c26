//! `flock`, and the statements of its block.

use gambol_motion::Span;
use gambol_motion::flock::Gait;

use super::populations::{member, not_ours, split};
use super::{Arguments, Block, Context, Keyword, Lowered, fixed};
use crate::flock::{Flock, Follow, MAX_MEMBERS, MemberKind};
use crate::motion::Base;
use crate::stage::{Expression, Target};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[("flock", flock)];

const WORDS: [&str; 6] = ["follow", "flee", "avoid", "bounds", "member", "stride"];
const GAITS: [(&str, Gait); 3] = [("fly", Gait::Fly), ("walk", Gait::Walk), ("hop", Gait::Hop(Span::new(0.2, 0.4)))];
const MAX_KINDS: usize = 256;

fn flock(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    let mut flock = settings(&mut a)?;
    a.finish()?;
    let (own, mut looks) = split(s, &WORDS);
    looks.extend(own.children.iter().filter(|child| child.keyword == "stride").cloned());
    let (node, mut inner) = cx.open(block, head, s)?;
    cx.run(&mut inner, &own.children, &mut |cx, block, child| take(&mut flock, cx, block, child));
    if !looks.is_empty() {
        let loose = kind(cx, &inner, &looks, s)?;
        if !flock.kinds.is_empty() && loose.scene.content.graph.iter().all(|(_, node)| node.model.is_none()) {
            let cause = "what stands beside the member blocks is one more kind of member, and this one has no shape";
            cx.warn(&looks[0].origin, cause, "write it in each member block");
        }
        flock.kinds.push(loose);
    }
    cx.close(node, inner, Base::Parent);
    cx.scene.add_flock_at(node, flock, s.origin.clone());
    Ok(())
}

fn settings(a: &mut Arguments<'_>) -> Lowered<Flock> {
    let count = a.count("count", MAX_MEMBERS as usize)?;
    let mut flock = Flock::new(count.unwrap_or(0) as u32);
    flock.gait = match (a.choice("gait", &GAITS)?, a.span("hop")?) {
        (None | Some(Gait::Hop(_)), Some(height)) => Gait::Hop(height),
        (Some(_), Some(_)) => return Err(a.origin("hop").error("only members whose gait is hop have a hop")),
        (gait, None) => gait.unwrap_or(Gait::Fly),
    };
    flock.ground = a.node("on")?.map(|node| Target::Named(node, a.origin("on").clone()));
    flock.speed = a.span("speed")?.unwrap_or(flock.speed);
    for (key, setting) in [
        ("min-speed", &mut flock.min_speed),
        ("acceleration", &mut flock.acceleration),
        ("bank", &mut flock.bank),
        ("radius", &mut flock.radius),
        ("spread", &mut flock.spread),
    ] {
        *setting = a.single(key)?;
    }
    for (key, setting) in [("turn", &mut flock.turn), ("spacing", &mut flock.spacing), ("stagger", &mut flock.stagger)]
    {
        a.update(key, setting)?;
    }
    for (key, weight) in [
        ("separation", &mut flock.separation),
        ("alignment", &mut flock.alignment),
        ("cohesion", &mut flock.cohesion),
        ("centering", &mut flock.centering),
        ("wander", &mut flock.wander),
    ] {
        if let Some(given) = a.expr(key)? {
            *weight = Expression::Parsed(given);
        }
    }
    a.need(count.map(|_| flock), "a count, as in count=200")
}

fn take(flock: &mut Flock, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<bool> {
    let mut a = cx.arguments(block, s);
    match s.keyword.as_str() {
        "follow" => {
            let mut follow = Follow::of(a.target(0, "a leader")?);
            follow.when = a.condition("when")?.map(Expression::Parsed);
            follow.distance = a.single("distance")?;
            a.update("height", &mut follow.height).and(a.update("weight", &mut follow.weight))?;
            flock.leaders.push(follow);
        }
        "flee" => {
            let threat = a.target(0, "a node to flee")?;
            let radius = a.single("radius")?.unwrap_or(5.0 * flock.spacing);
            flock.threats.push((threat, radius, a.single("weight")?.unwrap_or(1.0)));
        }
        "avoid" => flock.obstacles.push((a.target(0, "a node to avoid")?, a.single("radius")?)),
        "bounds" => flock.bounds = Some((fixed(&a.triple(0, 0.0)?, &s.origin)?, a.flag("wrap")?.unwrap_or(false))),
        "member" if flock.kinds.len() == MAX_KINDS => {
            return Err(s.origin.error(format!("a flock has at most {MAX_KINDS} kinds of member")));
        }
        "member" => {
            flock.kinds.push(kind(cx, block, &s.children, s)?);
            return a.finish().map(|()| true);
        }
        // It is read with the member that it belongs to.
        "stride" => return Ok(true),
        _ => return not_ours(s, &WORDS),
    }
    a.finish_leaf().map(|()| true)
}

/// One kind of member, from its statements and the `stride`s among them.
fn kind(cx: &mut Context, block: &Block, statements: &[Statement], holder: &Statement) -> Lowered<MemberKind> {
    let (written, rest): (Vec<_>, Vec<_>) = statements.iter().cloned().partition(|child| child.keyword == "stride");
    let stride = |s: &Statement| {
        let mut a = cx.arguments(block, s);
        let clip = a.text(0)?;
        let speed = a.non_negative("speed")?;
        let clip = a.need(clip, "the name of a clip").map_err(|fault| s.origin.locate(fault))?;
        a.finish_leaf().map(|()| (clip, speed.map(|speed| speed as f32)))
    };
    let strides = written.iter().map(stride).collect::<Lowered<Vec<_>>>()?;
    let origin = written.first().unwrap_or(holder).origin.clone();
    Ok(MemberKind { scene: member(cx, block, &rest, !strides.is_empty())?, strides, origin })
}
