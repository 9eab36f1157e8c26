//! A solid seen from the front, like an X-ray: how thick it is at each pixel. Pixels have the coordinates of voxels.

use std::ops::RangeInclusive;

use crate::solid::{Solid, Voxel};

/// Something this many voxels thick with nothing inside it is a sheet, such as a cape or a lock of hair.
const SHEET: u16 = 3;

pub(super) struct Silhouette {
    first: [i32; 2],
    width: i32,
    thicknesses: Vec<u16>,
    is_hollow: Vec<bool>,
    /// From the soles to the top of the head.
    pub rows: RangeInclusive<i32>,
    /// No column further than this from the middle has anything in it.
    pub half_width: i32,
}

impl Silhouette {
    pub fn new(solid: &Solid) -> Self {
        let pixels = (solid.counts.x * solid.counts.y) as usize;
        let mut thicknesses = vec![0; pixels];
        let mut is_hollow = vec![false; pixels];
        for layer in solid.voxels.chunks(pixels) {
            for (pixel, &voxel) in layer.iter().enumerate() {
                thicknesses[pixel] += u16::from(voxel != Voxel::Empty);
                is_hollow[pixel] |= voxel.is_inner();
            }
        }
        let row_of = |pixel: Option<usize>| solid.coordinates(pixel.unwrap_or(0)).y;
        let is_covered = |&thickness: &u16| thickness > 0;
        let rows = row_of(thicknesses.iter().position(is_covered))..=row_of(thicknesses.iter().rposition(is_covered));
        let half_width = (-solid.first.x).max(solid.first.x + solid.counts.x);
        Self { first: [solid.first.x, solid.first.y], width: solid.counts.x, thicknesses, is_hollow, rows, half_width }
    }

    fn pixel(&self, x: i32, y: i32) -> Option<usize> {
        let column = x - self.first[0];
        ((0..self.width).contains(&column) && self.rows.contains(&y))
            .then(|| (column + self.width * (y - self.first[1])) as usize)
    }

    /// In voxels.
    pub fn thickness(&self, x: i32, y: i32) -> u16 {
        self.pixel(x, y).map_or(0, |pixel| self.thicknesses[pixel])
    }

    /// Whether there is more than a sheet at a pixel.
    pub fn is_body(&self, x: i32, y: i32) -> bool {
        self.pixel(x, y).is_some_and(|pixel| self.is_hollow[pixel] || self.thicknesses[pixel] > SHEET)
    }

    /// The width in pixels of what crosses the middle of a row.
    pub fn middle_width(&self, y: i32) -> i32 {
        let run = |sign: i32| (1..).take_while(|&x| self.is_body(sign * x, y)).count() as i32;
        run(1) + run(-1) + 1
    }

    /// The voxels in a row.
    pub fn area(&self, y: i32) -> u32 {
        (-self.half_width..=self.half_width).map(|x| u32::from(self.thickness(x, y))).sum()
    }

    pub fn height(&self) -> i32 {
        self.rows.end() - self.rows.start() + 1
    }
}
