//! The `point` statements from which curves, outlines and meshes are made.

use gambol_scene::Diagnostic;
use gambol_scene::expr::Expr;
use gambol_scene::shapes::Curve;
use glam::Vec3;

use super::{Arguments, Block, Context, Lowered, fixed, prototype};
use crate::syntax::{Origin, Statement};

/// Three coordinates for each point, in a row.
#[derive(Default)]
pub(crate) struct Points(pub(crate) Vec<Expr>);

impl Points {
    /// Reads a block that holds only points, of at least `least` coordinates.
    pub(crate) fn of_block(cx: &mut Context, block: &Block, s: &Statement, least: usize) -> Lowered<Self> {
        let mut points = Self::default();
        let failures = cx.failures;
        cx.run_only(block, s, &["point", "use"], |cx, block, s| points.take(cx, block, s, least).map(drop));
        cx.clean_since(failures).map(|()| points)
    }

    /// Takes a `point`, or a `use` of a prototype made of them, and says whether it did.
    pub(super) fn take(&mut self, cx: &mut Context, block: &Block, s: &Statement, least: usize) -> Lowered<bool> {
        match s.keyword.as_str() {
            "point" => {
                let mut a = cx.arguments(block, s);
                self.read(&mut a, least)?;
                a.finish_leaf()?;
            }
            "use" => prototype::inline(cx, block, s, &mut |cx, block, s| match self.take(cx, block, s, least)? {
                true => Ok(true),
                false => Err(Diagnostic::error("a prototype used for points can hold only points")),
            })?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn read(&mut self, a: &mut Arguments<'_>, least: usize) -> Lowered<()> {
        match a.positions() {
            2 if least == 2 => self.0.extend([a.expr_or(0, 0.0)?, a.expr_or(1, 0.0)?, 0.0.into()]),
            _ => self.0.extend(a.triple(0, 0.0)?),
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len() / 3
    }

    pub(crate) fn fixed(&self, origin: &Origin) -> Lowered<Vec<Vec3>> {
        self.0.as_chunks().0.iter().map(|point| fixed(point, origin)).collect()
    }
}

pub(super) fn positions(coordinates: &[f32]) -> Vec<Vec3> {
    coordinates.as_chunks().0.iter().copied().map(Vec3::from_array).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Join {
    Straight,
    Spline,
    Bezier,
}

/// How points are joined, from `curve=` and `closed=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CurveKind {
    pub(super) join: Join,
    pub(super) closed: bool,
}

impl CurveKind {
    pub(super) const STRAIGHT: Self = Self { join: Join::Straight, closed: false };
    pub(super) const SPLINE: Self = Self { join: Join::Spline, closed: false };

    pub(super) fn read(a: &mut Arguments<'_>, default: Self) -> Lowered<Self> {
        let joins = [("straight", Join::Straight), ("spline", Join::Spline), ("bezier", Join::Bezier)];
        let join = a.choice("curve", &joins)?.unwrap_or(default.join);
        Ok(Self { join, closed: a.flag("closed")?.unwrap_or(default.closed) })
    }

    pub(super) fn through(self, points: &[Vec3]) -> Lowered<Curve> {
        match self.join {
            Join::Straight => Curve::polyline(points, self.closed),
            Join::Spline => Curve::catmull_rom(points, self.closed),
            Join::Bezier if self.closed && points.first() != points.last() => {
                Curve::bezier(&[points, &points[..1]].concat())
            }
            Join::Bezier => Curve::bezier(points),
        }
    }

    /// The corners of about `steps` straight lines that follow the curve. A closed one ends where it starts.
    pub(super) fn outline(self, points: &[Vec3], steps: u32) -> Lowered<Vec<Vec3>> {
        match self.join {
            Join::Straight => Ok(points.iter().chain(points.first().filter(|_| self.closed)).copied().collect()),
            _ => self.through(points)?.points(steps),
        }
    }
}
